package agent

import (
	"syscall"
	"time"

	"unhang/controller/protocol"
	"unhang/stat"
)

// A rank is lent to gdb suspended, and gets no SIGCONT until it is back. A debugger can run such a process,
// and the kernel suspends it again once the debugger detaches or dies. So it never runs between the two tracers.

// lend is a Lender.
func (a *agent) lend(keys protocol.Keys) (pid int, takeBack func()) {
	var driver *lineDriver
	runs := false
	a.do(func() {
		j := a.runningJob()
		if j == nil || j.ranks[keys.Rank] == nil || j.ranks[keys.Rank].removed {
			return
		}
		r := j.ranks[keys.Rank]
		pid = r.process.PID
		if a.replay != nil && !r.lines.debugged {
			driver = r.lineDriver()
			runs = keys.RunsRank || r.lines.stop != nil
		}
	})
	if runs {
		driver.lend()
		return pid, driver.takeBack
	}
	if driver != nil {
		driver.close()
	}
	return pid, func() {}
}

func (d *lineDriver) lend() {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.interrupt()
	d.withRank(func(r *rank) {
		r.lines.debugged = true
		r.suspended = false
	})
	d.detach(lineEngine.DetachStopped)
	process := d.rank.process
	process.Signal(syscall.SIGSTOP)
	// gdb would take a SIGSTOP that is still on its way for its own.
	const patience = 5 * time.Second
	for began := time.Now(); process.Alive() && !process.Suspended() && time.Since(began) < patience; {
		time.Sleep(shortestPause)
	}
	d.withRank(func(r *rank) {
		r.lines.stop = nil
		r.liftStop()
	})
}

// takeBack holds the rank where it is. From inside an MPI call it goes on to that call's end.
func (d *lineDriver) takeBack() {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	runsScript := false
	d.withRank(func(r *rank) { runsScript = r.runsScript })
	var stop *protocol.LineStop
	if !runsScript {
		stop = d.holdInPlace()
	}
	d.withRank(func(r *rank) {
		r.lines = lineState{driver: d, stop: stop, traced: stop != nil}
		r.stopAgain()
	})
	d.rank.process.Signal(syscall.SIGCONT)
}

func (d *lineDriver) holdInPlace() *protocol.LineStop {
	r := d.rank
	stepper, err := r.agent.sites.sampler.StepLines(stat.Target{Rank: r.number, PID: r.process.PID})
	if err != nil {
		return nil // it stops at its next call
	}
	here, isAtLine := stepper.Here()
	if !isAtLine {
		stepper.Detach()
		return nil
	}
	d.engine = stepper
	return &protocol.LineStop{LineStop: here}
}
