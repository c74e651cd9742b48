package hunt

import (
	"cmp"

	"unhang/analysis/diagnosis"
	"unhang/analysis/findings"
	"unhang/analysis/races"
	"unhang/session"
)

// Why a failure is no race.
const (
	wrongInAnyOrder = "This failure is no race: the call that its first finding names is wrong in any order of messages."
	noChoice        = "This failure is no race: no receive or probe could have matched another message."
	doesNotRepeat   = "This failure is no race: it did not come back when the same order of messages was replayed."
	alwaysFails     = "This failure seems to be no race: the job failed in every order that was tried."
)

// explain returns the match behind a failure, or nil. It notes in the result if it is known that there is none.
func (h *hunter) explain(failing, found *trial) (*session.Culprit, error) {
	if !found.repeats {
		h.result.NoRace = doesNotRepeat
		return nil, nil
	}
	lapse := lapseOf(failing)
	// An error may itself come from a message that was taken by the wrong receive.
	if lapse != "" && lapse != diagnosis.KindIgnoredError {
		h.result.NoRace = wrongInAnyOrder
		return nil, nil
	}
	h.needsNoError = lapse != ""
	if culprit, err := h.narrow(failing, found); culprit != nil || err != nil {
		return culprit, err
	}
	switch hadChoice, err := h.hadChoice(failing); {
	case err != nil:
		return nil, err
	case !hadChoice:
		h.result.NoRace = noChoice
		return nil, nil
	case h.good.duration > 0:
		return nil, nil
	}
	if err := h.seekGoodRun(); err != nil {
		return nil, err
	}
	if h.good.duration > 0 {
		return h.narrow(failing, found)
	}
	if !h.somePassed {
		h.result.NoRace = alwaysFails
	}
	return nil, nil
}

// lapseOf returns the kind of a run's first finding, if that names a call which is wrong in itself.
func lapseOf(t *trial) string {
	s, err := session.Open(t.path)
	if err != nil {
		return ""
	}
	defer s.Close()
	job, err := s.Job(0)
	if err != nil {
		return ""
	}
	found, _ := findings.Of(findings.Stored{Session: s, Job: job}, findings.AtOnce) // without findings, the hunt goes on as usual
	if len(found.Findings) == 0 || !found.Findings[0].IsLapse {
		return ""
	}
	return found.Findings[0].Kind
}

// hadChoice reports whether some match of a run could have been another.
func (h *hunter) hadChoice(t *trial) (bool, error) {
	s, err := session.Open(t.path)
	if err != nil {
		return false, err
	}
	defer s.Close()
	for _, stored := range s.Jobs {
		job, err := h.read(stored)
		if err != nil {
			return false, err
		}
		candidates, err := job.Candidates(nil, races.Norm{})
		suspects, suspectsErr := job.Suspects(nil)
		if err = cmp.Or(err, suspectsErr); len(candidates)+len(suspects) > 0 || err != nil {
			return true, err
		}
	}
	return false, nil
}

// seekGoodRun is for a job that has failed from its first run on. The routes of a good run show which match of the failed one is odd.
func (h *hunter) seekGoodRun() error {
	const attempts = 3
	counted := h.result.Delayed
	defer func() { h.result.Delayed = counted }() // these runs do not look for a failure
	for range min(attempts, h.Runs-h.result.Runs) {
		h.result.Delayed++
		h.result.Reruns++
		t, err := h.delay("in search of a good run, ")
		if err != nil {
			return err
		}
		if t.verdict == passed {
			h.learn(t)
			return nil
		}
	}
	return nil
}
