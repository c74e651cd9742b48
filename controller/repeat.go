package controller

import (
	"errors"
	"io"
	"os"

	"unhang/session"
)

// Repetition is a free run of a launch line that has been recorded before. It treats the user's files as a replay does.
type Repetition struct {
	Options Options
	Notices []Notice

	intruders intruders
}

// PrepareRepetition makes room for a run like the recorded one. Of like, only Session, Consent, Workdir and Directory count.
// The caller starts the run with the result's Options, and calls Done when that has ended or failed.
func PrepareRepetition(options Options, like Replay) (*Repetition, error) {
	r := &Run{options: options}
	r.options.Replay = &like
	if _, err := r.prepareDirectory(); err != nil {
		return nil, err
	}
	r.options.Replay = nil
	r.intruders.setAside()
	return &Repetition{r.options, r.view.Notices, r.intruders}, nil
}

// Done puts back the results that were set aside, unless the run has finished and written them anew.
func (p *Repetition) Done(outcome session.Outcome) { p.intruders.putBack(outcome == session.Finished) }

// RecordedInput returns a file with what a session's job got on its standard input. It is gone once it is closed.
func RecordedInput(s *session.Session) (*os.File, error) {
	file, err := os.CreateTemp("", "unhang-input-")
	if err != nil {
		return nil, err
	}
	input, missing := s.Input()
	if err = os.Remove(file.Name()); missing == nil && err == nil {
		_, err = io.Copy(io.NewOffsetWriter(file, 0), input)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
