package report

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"unhang/analysis/diagnosis"
	"unhang/analysis/findings"
	"unhang/internal/rankset"
	"unhang/internal/variables"
	"unhang/session"
)

// Variables is the answer of `unhang vars`.
type Variables struct {
	Variables []variables.Variable `json:"variables"`
	// Notes say what is lacking, or why there are none.
	Notes []string `json:"notes"`

	suspects rankset.Set
	inFull   bool
}

// VariableOptions say which to show. Their Suspects are ignored.
type VariableOptions struct {
	variables.Query
	InFull bool // each value gets a line
}

// VariablesOf selects from those of a stored job. It is an error if the job has some, and the options select none.
func VariablesOf(s *session.Session, number int, options VariableOptions) (Variables, error) {
	result := Variables{Variables: []variables.Variable{}, inFull: options.InFull}
	job, err := s.Job(number)
	if err != nil {
		return result, err
	}
	table, err := job.Variables()
	if errors.Is(err, session.ErrNoVariables) {
		result.Notes = []string{err.Error()}
		return result, nil
	}
	if err != nil {
		return result, err
	}
	query := options.Query
	if !query.Ranks.Minus(rankset.Range(0, job.Ranks-1)).Empty() {
		return result, fmt.Errorf("--rank %s is not all in the job, which has ranks 0 to %d", query.Ranks, job.Ranks-1)
	}
	if len(table.Variables) == 0 {
		result.Notes = []string{table.WhyNone(variables.Query{})}
		return result, nil
	}
	found, _ := findings.Of(findings.Stored{Session: s, Job: job}, findings.AtOnce) // they only change the order
	query.Suspects = SuspectsOf(found.Findings)
	result.Variables, result.suspects = table.Select(query), query.Suspects
	if len(result.Variables) == 0 {
		return result, errors.New(table.WhyNone(query))
	}
	result.Notes = append([]string{}, slices.Concat(unknownNames(table, query), table.Notes())...)
	return result, nil
}

func unknownNames(table variables.Table, query variables.Query) (notes []string) {
	for _, name := range slices.Clone(query.Names) {
		query.Names = []string{name}
		if len(table.Select(query)) == 0 {
			notes = append(notes, table.WhyNone(query))
		}
	}
	return notes
}

// SuspectsOf returns those of the first finding.
func SuspectsOf(found []diagnosis.Finding) rankset.Set {
	if len(found) == 0 {
		return rankset.Set{}
	}
	return found[0].Suspects
}

// WriteText writes them for a person.
func (v Variables) WriteText(w io.Writer) {
	differing, others := variables.SplitByDifference(v.Variables)
	lines := func(group []variables.Variable) []string {
		if v.inFull {
			return variables.LinesInFull(group)
		}
		return variables.Lines(group, v.suspects)
	}
	paragraphs := 0
	begin := func(text string) {
		if paragraphs++; paragraphs > 1 {
			fmt.Fprintln(w)
		}
		fmt.Fprintln(w, text)
	}
	if len(differing) > 0 {
		begin("These differ between ranks:")
		writeGroups(w, differing, lines)
	}
	if len(others) > 0 {
		begin("No difference shows in these:")
		writeGroups(w, others, lines)
	}
	for _, note := range v.Notes {
		begin(sentence(note))
	}
}

func writeGroups(w io.Writer, list []variables.Variable, lines func([]variables.Variable) []string) {
	for _, group := range variables.ByFunction(list) {
		fmt.Fprintln(w, " ", group[0].Heading())
		for _, line := range lines(group) {
			fmt.Fprintln(w, "   ", variables.InLocale(line))
		}
	}
}

func tellingVariables(moment *session.Moment, found []diagnosis.Finding) []variables.Variable {
	const few = 5
	selected := moment.Variables.Select(variables.Query{Suspects: SuspectsOf(found)})
	return append([]variables.Variable{}, variables.Telling(selected, few)...)
}

func (r Report) writeVariables(w io.Writer) {
	if len(r.Variables) == 0 {
		return
	}
	fmt.Fprintln(w, "\nVariables that stand out (`unhang vars` shows all):")
	writeGroups(w, r.Variables, func(group []variables.Variable) []string { return variables.Lines(group, SuspectsOf(r.Findings)) })
}
