package attach

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"unhang/analysis/findings"
	"unhang/controller/protocol"
	"unhang/controller/visit"
	"unhang/internal/rankset"
	"unhang/internal/record"
	"unhang/internal/variables"
	"unhang/session"
	"unhang/stat"
)

// Live stays with an attached job. It is a controller.Handle that never ends the job.
type Live struct {
	job     *Job
	hosts   *hosts
	feed    *visit.Feed
	samples chan struct{} // holds a request for one
	ctx     context.Context
	leave   context.CancelFunc
	left    chan struct{}

	// These belong to the goroutine that follows the job.
	now    protocol.Snapshot
	hostOf map[int]string
}

// Follow takes up from the first sample, which is in the job's session. Other hosts reach this one at listen, if they must.
func (j *Job) Follow(s *session.Session, listen string) (*Live, error) {
	stored, err := s.Job(0)
	if err != nil {
		return nil, err
	}
	moment, err := stored.Moment()
	if err != nil {
		return nil, err
	}
	l := &Live{job: j, feed: visit.NewFeed(), samples: make(chan struct{}, 1), left: make(chan struct{}), hostOf: map[int]string{}}
	l.ctx, l.leave = context.WithCancel(context.Background())
	l.now = protocol.Snapshot{Stage: protocol.Running, Attached: true, Session: s.Path, Launch: s.Launch, Started: s.Started, Job: stored.Number}
	pids := map[int]int{}
	for _, placement := range stored.Hosts {
		for rank := range placement.Ranks.All() {
			l.hostOf[rank] = placement.Host
			pids[rank] = moment.Processes[rank].PID
		}
	}
	l.hosts = newHosts(j, pids, listen)
	for _, warning := range s.Warnings {
		l.notify("Warning: %s", warning)
	}
	l.show(moment)
	go l.follow()
	return l, nil
}

func (l *Live) follow() {
	defer close(l.left)
	defer l.hosts.close()
	defer l.feed.Close()
	looks := time.NewTicker(time.Second)
	defer looks.Stop()
	for l.publish(); l.now.Stage != protocol.Ended; {
		select {
		case <-l.samples:
			l.sample()
			l.now.Handled++
			l.publish()
		case <-looks.C:
			if l.hasEnded() {
				l.now.Stage = protocol.Ended
				l.publish()
			}
		case <-l.ctx.Done():
			return
		}
	}
}

// hasEnded goes by what can be seen on this host. Ranks may outlive their launcher.
func (l *Live) hasEnded() bool {
	allAreHere := len(l.job.here.ranks) == len(l.hostOf)
	launcherHasEnded := l.job.launcher.PID != 0 && !l.job.launcher.Alive()
	return (allAreHere || launcherHasEnded) && !l.job.here.hasLivingRank()
}

func (l *Live) publish() {
	snapshot := l.now
	snapshot.Elapsed = time.Since(snapshot.Started)
	l.feed.Publish(&snapshot)
}

func (l *Live) notify(format string, values ...any) {
	l.now.Notices = append(l.now.Notices, protocol.Notice{Time: time.Since(l.now.Started), Text: fmt.Sprintf(format, values...)})
}

func (l *Live) sample() {
	answers, err := ask[Sampled](l.ctx, l.hosts, rankset.Set{}, "Sample", struct{}{})
	allAnswered := err == nil || errors.Is(err, errRanksGone)
	if allAnswered && !slices.ContainsFunc(answers, func(answer Sampled) bool { return !answer.Ended }) {
		l.now.Stage = protocol.Ended
		return
	}
	if err != nil {
		l.notify("Some hosts were not sampled again, and the session keeps their earlier stacks: %v", err)
	}
	if len(answers) == 0 {
		return
	}
	var parts []record.Part
	for _, answer := range answers {
		parts = append(parts, answer.Part)
		if answer.Problem != "" {
			l.notify("The sample was not stored: %s", answer.Problem)
		}
	}
	l.show(record.MergeParts(len(l.now.Ranks), parts, session.Definitions{}))
}

func (l *Live) show(moment *session.Moment) {
	found, _ := findings.Of(findings.Live{Moment: moment, Number: l.now.Job}, findings.AtOnce) // a Live job gives no error
	l.now.Diagnosis = &protocol.Diagnosis{Moment: moment, Findings: found.Findings, Cause: "sampled at " + time.Now().Format(time.TimeOnly)}
	l.now.Ranks = make([]protocol.Rank, len(moment.Processes))
	for rank := range l.now.Ranks {
		l.now.Ranks[rank] = protocol.Rank{Host: l.hostOf[rank], PID: l.hosts.pids[rank]}
	}
	for _, round := range moment.Samples {
		for _, sample := range round {
			l.place(sample)
		}
	}
}

// place gives a rank the site that gdb starts at.
func (l *Live) place(sample stat.Sample) {
	if frame, found := sample.Where(); found && sample.Rank < len(l.now.Ranks) {
		l.now.Ranks[sample.Rank].Site = frame.Site()
	}
}

// Snapshots is closed when the job has ended, or was left.
func (l *Live) Snapshots() <-chan *protocol.Snapshot { return l.feed.Snapshots() }

// Do takes Sample, and End, which only leaves the job.
func (l *Live) Do(command protocol.Command) {
	switch command.(type) {
	case protocol.End:
		l.leave()
	case protocol.Sample:
		select {
		case l.samples <- struct{}{}:
		default: // one is due already
		}
	}
}

// Flush has nothing to do, since each sample is stored at once.
func (*Live) Flush() error { return nil }

// Type takes a turn with a debugger on a rank's host.
func (l *Live) Type(keys protocol.Keys) protocol.Screen {
	// Not l.ctx: a debugger must still be told to detach.
	screens, err := ask[protocol.Screen](context.Background(), l.hosts, rankset.Of(keys.Rank), "Type", keys)
	if len(screens) > 0 {
		return screens[0]
	}
	if err != nil {
		return protocol.Screen{Err: err.Error()}
	}
	return protocol.Screen{}
}

// Close leaves the job as it is, and nothing of unhang's on its hosts.
func (l *Live) Close() {
	l.leave()
	<-l.left
}

// ReadVariables returns what they hold now, on the hosts that answer.
func (l *Live) ReadVariables(reading protocol.Reading) variables.Table {
	tables, _ := ask[variables.Table](l.ctx, l.hosts, reading.Ranks, "ReadVariables", reading)
	return variables.Merge(tables...)
}
