// Package judge decides whether a job hangs. It is a state machine: the controller tells it the Facts, and carries out
// its Decision. It reads no clock, no file and no process.
package judge

import (
	"fmt"
	"time"

	"unhang/controller/protocol"
	"unhang/controller/ranks"
	"unhang/session"
	"unhang/watchdog"
)

// Rules are what the user has asked for.
type Rules struct {
	Timeout, IOTimeout time.Duration
	// OutputIsWriting lets standard output and error, and every file that grows, count for IOTimeout.
	OutputIsWriting bool
}

// Facts are what is known of the job at one time.
type Facts struct {
	Now time.Time
	// Started is when the session did. The agents count their times from then.
	Started time.Time
	Ranks   *ranks.Table
	// Recorded is true if agents report on the job. They last answered at HeardAt, and are asked every Interval.
	Recorded bool
	HeardAt  time.Time
	Interval time.Duration
	// Output grows with the job's output. OutputBlocked is true while whoever reads that keeps the job waiting.
	Output        uint64
	OutputBlocked bool
	// Printed returns the lines that came between two times, as far as they are kept.
	Printed func(from, to time.Time) []session.Line
	// Excused is true while silence is to be expected, as in a scheduler's queue.
	Excused bool
	// ProcessSuspended is true if a launcher, or a rank without an agent, is kept from running.
	ProcessSuspended bool
	// RanksUnseen reports whether ranks may be running where no agent sees them. It is asked only at a timeout.
	RanksUnseen func() bool
}

// AgentsAreLate is true while the last status is too old to say that nothing has happened since.
func (f Facts) AgentsAreLate() bool {
	return f.Recorded && f.Now.Sub(f.HeardAt) > f.Interval+2*time.Second
}

// Action is what the controller is to do.
type Action uint8

// The actions.
const (
	Wait    Action = iota
	Prove          // look for a deadlock, and give the result to Proved
	Warn           // sample the job, and let it run on
	Hang           // sample the job, and treat it as hung
	Recover        // the hung job moves again
	Unhold         // let a replay post the receives that it holds back
	Stall          // the replay stands still before the end of its record
	Look           // sample the job, and warn if that bears out the Suspicion; then call Confirm
)

func (a Action) String() string {
	return [...]string{"wait", "prove", "warn", "hang", "recover", "unhold", "stall", "look"}[a]
}

// Decision is an action, with a sentence on its cause for Warn, Hang, Unhold and Look.
type Decision struct {
	Action Action
	Cause  string
	// Proven is true for a Hang whose evidence has been gathered.
	Proven    bool
	Suspicion Suspicion // of a Look
}

type state uint8

const (
	running state = iota
	hungBySilence
	hungByProof
)

// Judge follows one run.
type Judge struct {
	rules   Rules
	state   state
	warned  bool // of this silence
	silence silence
	proof   proofSearch
	stall   stallWatch

	output     outputWatch
	loop       loopWatch
	stagnation *session.Stagnation

	filesCheckedAt  time.Time
	toldOfDesertion bool
}

// New returns a judge whose countdowns begin at start.
func New(rules Rules, start time.Time) *Judge {
	return &Judge{
		rules:   rules,
		silence: silence{watchdog: watchdog.New(rules.Timeout, rules.IOTimeout, start)},
		output:  outputWatch{communication: watchdog.New(0, 0, start)},
	}
}

// Hung reports whether the last Hang has not been followed by Recover.
func (j *Judge) Hung() bool { return j.state != running }

// Verdict is the watchdog's, as of the last Observe.
func (j *Judge) Verdict() watchdog.Verdict { return j.silence.verdict }

// Observe brings the countdowns up to date. It returns what the user should hear, if anything.
func (j *Judge) Observe(f Facts) (notice string) {
	notice = j.silence.observe(f, j.rules, j.Hung())
	j.followStagnation(f)
	if j.Verdict().State == watchdog.Healthy {
		j.warned = false
	}
	return notice
}

// Decide comes after Observe, whenever the controller has carried out the last decision.
func (j *Judge) Decide(f Facts) Decision {
	verdict := j.Verdict()
	newTimeout := j.timedOut() && !j.warned
	switch {
	case j.Hung():
		return j.watchHang(f)
	case f.Ranks.RecordLeft():
		return j.watchReplay(f)
	case newTimeout && !f.RanksUnseen():
		j.state = hungBySilence
		return Decision{Action: Hang, Cause: timeoutCause(verdict)}
	case j.proof.isDue(f) && j.SuspectsDeadlock(f):
		return j.proof.begin(f.Now)
	case newTimeout:
		return j.warn("the timeout has run out, but some ranks are not watched and may be at work, so the job runs on")
	case f.Ranks.Startup.Deserted() && !j.toldOfDesertion && j.rules.Timeout == 0:
		j.toldOfDesertion = true
		return j.warn("a rank has exited while others wait for it in MPI_Init; the job runs on (--timeout would end it)")
	case verdict.State == watchdog.Unusual && !j.warned:
		return j.warn(fmt.Sprintf("the job has been silent for %s, far longer than is usual for it; it runs on (--timeout would end it)", seconds(verdict.Silence)))
	}
	return j.watchStagnation(f)
}

// watchHang lets a job move again only by its own doing, and not because its agents are silent.
func (j *Judge) watchHang(f Facts) Decision {
	switch {
	case j.timedOut(), f.AgentsAreLate():
		return Decision{}
	case j.state == hungBySilence:
		return j.recover()
	case !j.proof.isDue(f):
		return Decision{}
	case j.SuspectsDeadlock(f):
		return j.proof.begin(f.Now)
	}
	return j.recover()
}

func (j *Judge) timedOut() bool {
	state := j.Verdict().State
	return state == watchdog.Hung || state == watchdog.NoWrites
}

func (j *Judge) warn(cause string) Decision {
	j.warned = true
	return Decision{Action: Warn, Cause: cause}
}

func (j *Judge) recover() Decision {
	j.state = running
	return Decision{Action: Recover}
}

func timeoutCause(verdict watchdog.Verdict) string {
	if verdict.State == watchdog.NoWrites {
		return "the job has written nothing for " + seconds(verdict.Limit)
	}
	return "no rank has completed communication or written output for " + seconds(verdict.Limit)
}

func seconds(d time.Duration) string {
	if d >= 10*time.Second {
		return d.Round(time.Second).String()
	}
	return d.Round(100 * time.Millisecond).String()
}

func anyStopped(f Facts) bool { return f.Ranks.Any(protocol.Stopped) }
