package protocol

import (
	"encoding/gob"
	"errors"

	"unhang/analysis/diagnosis"
	"unhang/internal/record"
	"unhang/session"
)

func init() {
	for _, command := range []Command{End{}, Sample{}, RunTo{}, RunToCall{}, Hold{}, StepLines{}, RunToLine{}, Continue{}, Pause{}} {
		gob.Register(command)
	}
}

// Update is a Snapshot without what a visitor already has.
type Update struct {
	Snapshot
	SameOutput   bool
	NewDiagnosis *PackedDiagnosis
	Problem      string
}

// PackedDiagnosis is a Diagnosis with each distinct stack once.
type PackedDiagnosis struct {
	Part        record.Part
	Definitions session.Definitions
	Findings    []diagnosis.Finding
	Cause       string
}

// UpdateOf returns what has changed from one snapshot to the next.
func UpdateOf(before, now *Snapshot) Update {
	update := Update{Snapshot: *now}
	update.Diagnosis = nil
	update.Err = nil
	if d := now.Diagnosis; d != nil && d != before.Diagnosis {
		update.NewDiagnosis = &PackedDiagnosis{d.Moment.Part(), d.Definitions, d.Findings, d.Cause}
	}
	lines := len(now.Output)
	if lines > 0 && lines == len(before.Output) && &now.Output[0] == &before.Output[0] {
		update.Output = nil
		update.SameOutput = true
	}
	if now.Err != nil {
		update.Problem = now.Err.Error()
	}
	return update
}

// After is the inverse of UpdateOf.
func (u Update) After(before *Snapshot) *Snapshot {
	now := u.Snapshot
	now.Diagnosis = before.Diagnosis
	if packed := u.NewDiagnosis; packed != nil {
		moment := record.MergeParts(len(packed.Part.Processes), []record.Part{packed.Part}, packed.Definitions)
		now.Diagnosis = &Diagnosis{moment, packed.Definitions, packed.Findings, packed.Cause}
	}
	if u.SameOutput {
		now.Output = before.Output
	}
	if u.Problem != "" {
		now.Err = errors.New(u.Problem)
	}
	return &now
}
