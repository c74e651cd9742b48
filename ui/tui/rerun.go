package tui

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"unhang/controller"
	"unhang/controller/stepping"
	"unhang/ui/tui/panes"
)

// longRerun is the estimate from which a rerun asks first.
const longRerun = 5 * time.Second

// rerunSettings are what every rerun of a session shares, the user's answers among them.
type rerunSettings struct {
	options      controller.Options
	replay       controller.Replay
	warned       bool // about changed inputs
	ranInWorkdir bool
	foreign      bool
}

// mustAsk is false for what an earlier replay wrote in the user's work directory: that is no result of the record.
func (r *rerunSettings) mustAsk(risk controller.Risk) bool {
	if r.replay.Consent {
		return false
	}
	workdir, _ := filepath.Abs(r.replay.Workdir)
	outside := slices.ContainsFunc(risk.Overwritten, func(path string) bool { return !strings.HasPrefix(path, workdir+"/") })
	if r.ranInWorkdir && risk.NeedsConsent() && !risk.Foreign && !outside {
		r.replay.Consent = true
		return false
	}
	return risk.NeedsConsent() || len(risk.Changed) > 0 && !r.warned
}

// settingsOf leaves out what was meant for one run: its input, its directory and the watchdog's actions.
func settingsOf(first controller.Options) rerunSettings {
	settings := rerunSettings{options: controller.Options{Env: first.Env, MPICC: first.MPICC, Timeout: first.Timeout, JournalLimit: first.JournalLimit, Staging: first.Staging}}
	if first.Replay != nil {
		settings.options.Launch, settings.replay = first.Launch, *first.Replay
		settings.replay.Flip = controller.Flip{}
	}
	return settings
}

// rerun is a replay that is about to start.
type rerun struct {
	options controller.Options
	until   controller.Position
	rank    int // to select, or -1
	flip    controller.Flip
}

func (m *model) startWithReplay(options controller.Options) {
	if m.fatal = m.browse(options.Replay.Session, options.Replay.Job); m.fatal != nil {
		return
	}
	m.rerun, m.scene.Position = settingsOf(options), nil
	m.show(replayScreen)
	m.checkRisk(rerun{options, options.Replay.Until, onlyRank(options.Replay.Until), options.Replay.Flip}, 0)
}

func onlyRank(position controller.Position) int {
	for rank := range position {
		if len(position) == 1 {
			return rank
		}
	}
	return -1
}

// replay starts at the first receives, or in a session that is only browsed at the saved position.
func (m *model) replay(name string) error {
	s := &m.scene
	switch {
	case name != "":
		return m.switchTo(name, func() { m.complain(m.replay("")) })
	case m.sessionPath() == "":
		return errors.New("there is nothing to replay")
	case s.Live == nil && len(s.Position) > 0:
		m.rerunTo(s.Position, -1)
	case s.Running() && !s.Replay && s.Live.Phase != controller.Hung:
		m.unlessAlive("Replay a job that has not hung?", "end it and replay", func() { m.rerunTo(nil, -1) })
	default:
		m.rerunTo(nil, -1)
	}
	return nil
}

// rerunTo replays the session from its start up to a position.
func (m *model) rerunTo(until controller.Position, rank int) {
	next, record := rerun{options: m.rerun.options, until: until, rank: rank}, m.scene.Record
	if until == nil || record == nil || record.Job == nil {
		m.checkRisk(next, 0)
		return
	}
	m.busy = "Preparing the rerun"
	m.background(func() change {
		var estimate time.Duration
		if h, err := record.Job.History(); err == nil {
			estimate = stepping.Estimate(h, nil, until)
		}
		return func() {
			if m.busy = ""; estimate < longRerun {
				m.checkRisk(next, estimate)
				return
			}
			text := fmt.Sprintf("Getting there takes a new run from the start. In the record that took %s. You can cancel it on the way.", panes.Duration(estimate))
			m.confirm("Rerun the job?", text, "rerun", func() { m.checkRisk(next, estimate) })
		}
	})
}

// checkRisk asks before the job is ended, so that cancelling costs nothing.
func (m *model) checkRisk(next rerun, estimate time.Duration) {
	m.busy = "Checking the job's files"
	path, run, replay := m.sessionPath(), m.run, m.rerun.replay
	m.background(func() change {
		risk, err := riskOf(path, run, replay, next.options.Launch)
		return func() {
			m.rerun.foreign = m.rerun.foreign || risk.Foreign
			switch m.busy = ""; {
			case err != nil:
				m.unlessStarted(err)()
			case m.rerun.mustAsk(risk):
				m.askForConsent(risk, next, estimate)
			default:
				m.startReplay(next, estimate)
			}
		}
	})
}

func riskOf(path string, run controller.Handle, replay controller.Replay, launch []string) (controller.Risk, error) {
	if run != nil {
		_ = run.Flush() // Start looks again, at the finished record
	}
	record, err := openRecord(path, 0)
	if err != nil {
		return controller.Risk{}, err
	}
	defer record.Session.Close()
	return controller.RiskOf(record.Session, replay, launch)
}

func (m *model) askForConsent(risk controller.Risk, next rerun, estimate time.Duration) {
	settings := &m.rerun
	goOn := func() {
		settings.replay.Consent, settings.warned = risk.NeedsConsent(), true
		m.startReplay(next, estimate)
	}
	cancel := func() { m.start.Run = nil } // the session can still be browsed
	elsewhere := func() {
		cancel()
		m.openPrompt("Directory to run in: ", "", func(dir string) {
			settings.replay.Workdir, settings.ranInWorkdir = expandHome(dir), false
			m.checkRisk(next, estimate)
		})
	}
	m.question = &question{"Run the job again?", risk.String(), []choice{{"y", "go on", goOn}, {"d", "use another directory", elsewhere}}, cancel}
}

func (m *model) startReplay(next rerun, estimate time.Duration) {
	s := &m.scene
	m.busy = "Starting the replay"
	if estimate >= time.Second {
		m.busy += ", about " + panes.Duration(estimate)
	}
	path, record, job := m.sessionPath(), s.Record, 0
	if s.Live != nil && !s.Replay {
		record = nil // it is complete only once the job has ended
		if s.Live.Phase != controller.Ended {
			job = s.Live.Job
		}
	}
	replay := m.rerun.replay
	m.background(func() change {
		var err error
		if m.jobs.stop(); record == nil {
			if record, err = openRecord(path, job); err != nil {
				return m.unlessStarted(err)
			}
		}
		replay.Session, replay.Step, replay.Until, replay.Flip = record.Session, true, next.until, next.flip
		if len(next.options.Launch) == 0 && record.Job != nil {
			replay.Job = record.Job.Number
		}
		next.options.Replay = &replay
		return m.unlessStarted(m.jobs.start(next.options, func(run *controller.Run) change {
			return func() { m.enterReplay(run, record, next) }
		}))
	})
}

func (m *model) enterReplay(run *controller.Run, record *panes.Record, next rerun) {
	s := &m.scene
	if next.options.Flips() {
		m.enterFlip(run, record.Session.Launch, next.flip.Text)
		return
	}
	m.adopt(run, record.Session.Launch)
	m.setRecord(record)
	m.steps.target, m.steps.visited = next.until, maps.Clone(next.until)
	m.rerun.ranInWorkdir = m.rerun.replay.Workdir != ""
	s.Replay, s.Foreign, s.Position, s.Sight = true, m.rerun.foreign, nil, nil
	if s.Point(s.Rank, 0); next.rank >= 0 && next.rank < s.RankCount() {
		s.Point(next.rank, 0)
	}
	m.show(replayScreen)
	m.loadStored(record)
}
