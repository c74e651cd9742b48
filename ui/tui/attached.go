package tui

import (
	"errors"

	"unhang/controller"
	"unhang/controller/attach"
	"unhang/controller/protocol"
	"unhang/session"
)

var errNotOurs = errors.New("unhang did not start this job, so it does not end it; kill its launcher, or use scancel")

// attach follows a job that unhang did not start.
func (m *model) attach(live *attach.Live, sampled *session.Session) {
	m.busy = "Attaching to the job"
	m.background(func() change {
		m.jobs.join(live, func() {
			m.reset(nil)
			m.adopt(live, sampled.Launch)
			m.scene.Live.Attached = true
			m.show(hangScreen)
		})
		return nil
	})
}

func (m *model) attached() bool { return m.scene.Live != nil && m.scene.Live.Attached }

// followSample takes in a new sample of an attached job.
func (m *model) followSample(now, before *protocol.Snapshot) {
	if len(now.Notices) == len(before.Notices) {
		m.said = nil
	}
	m.refreshRecord() // for its source lines
}

// checkReplayable says why the job that is shown cannot be replayed at all.
func (m *model) checkReplayable() error {
	s := &m.scene
	onlySampled := s.Live == nil && s.Record != nil && s.Record.Job != nil && !s.Record.Job.Recorded
	if m.attached() || onlySampled {
		return controller.ErrNoRecord
	}
	return nil
}

func attachedSituation(live *protocol.Snapshot) string {
	switch {
	case live.Stage == protocol.Ended:
		return "The job has ended. This is its last sample."
	case live.Diagnosis == nil:
		return ""
	}
	return "The job runs on, and was " + live.Diagnosis.Cause + ". u samples it again; q leaves it as it is."
}
