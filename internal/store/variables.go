package store

import (
	"errors"
	"fmt"

	"unhang/internal/plain"
	"unhang/internal/record"
	"unhang/internal/variables"
)

// ErrNoVariables is the error of a job whose variables were not read, or not saved.
var ErrNoVariables = errors.New("this job has no variables")

// Variables returns those of the last moment.
func (j *Job) Variables() (variables.Table, error) {
	moment := &record.Moment{Outcome: record.Running}
	if j.HasMoment() {
		var err error
		if moment, err = j.Moment(); err != nil {
			return variables.Table{}, err
		}
	}
	table := record.VariablesOf(moment)
	if table.Missing != "" {
		return table, fmt.Errorf("%w: %s", ErrNoVariables, plain.Text(table.Missing))
	}
	return table, nil
}

// checkedVariables does without those that are damaged, since the rest of a moment does not rest on them.
func checkedVariables(table variables.Table, ranks int) variables.Table {
	if err := table.Check(ranks); err != nil {
		return variables.Table{Missing: "the stored variables are damaged: " + err.Error()}
	}
	return table
}

// KeepsValues reports whether the file may hold any value of a variable.
func (o SaveOptions) KeepsValues() bool { return !o.NoValues && !o.OrderOnly }

// savedMoment is the moment as a saved file has it.
func (p packer) savedMoment(moment *record.Moment) record.Part {
	part := moment.Part()
	if p.KeepsValues() {
		return part
	}
	wereRead := !part.Variables.Ranks.Empty() || part.Variables.Missing != ""
	part.Variables = variables.Table{}
	if wereRead {
		part.Variables.Missing = "the session was saved without values; `unhang replay SESSION -o DIR` reads them again"
	}
	return part
}
