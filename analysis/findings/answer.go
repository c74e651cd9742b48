package findings

import (
	"slices"
	"strings"

	"unhang/analysis/diagnosis"
	"unhang/analysis/races"
	"unhang/internal/rankset"
	"unhang/internal/record"
	"unhang/internal/variables"
	"unhang/session"
	"unhang/stat"
)

// The kinds of finding that an answer adds. A race has the kind that a hunt gives it.
const (
	kindBranch     = "branch"
	kindNotANumber = "not-a-number"
)

func (r *Result) isAnswered() bool { return len(r.Findings) > 0 && r.Findings[0].IsAnswer }

// addAnswer puts first what `unhang why` has found out. Where that has not been asked and could help, it says so.
func (r *Result) addAnswer(job Job) {
	answer, s := job.answer()
	switch {
	case answer != nil && answer.IsFinding():
		r.insert(0, OfAnswer(s, answer))
		r.Race = answer.Race
	case answer == nil && len(r.Findings) > 0:
		first := &r.Findings[0]
		if advice := adviceOn(first.Leads); advice != "" {
			first.Details = append(slices.Clip(first.Details), advice)
		}
	}
}

// adviceOn is empty for leads that seldom come to anything.
func adviceOn(leads []diagnosis.Lead) string {
	switch {
	case len(leads) == 0:
		return ""
	case leads[0].Kind == diagnosis.NotANumber && leads[0].Site != 0:
		return "`unhang why` replays the job, and names the rank and the call that sent the first NaN."
	case leads[0].Kind == diagnosis.NotANumber, leads[0].Kind == diagnosis.Omitted && leads[0].Certainty == diagnosis.Possible:
		return ""
	}
	return "`unhang why` replays the job, and looks for the condition that led to this."
}

// OfAnswer returns an answer as a finding.
func OfAnswer(s *session.Session, answer *record.Answer) diagnosis.Finding {
	if answer.Cause == record.ByRace {
		f := races.Explain(s, answer.Race, answer.Failure)
		f.Details, f.IsAnswer = append(f.Details, answer.Details...), true
		return f
	}
	f := diagnosis.Finding{Kind: kindBranch, Summary: answer.Summary, Sites: []string{}, IsAnswer: true}
	if answer.NotANumber != nil {
		f.Kind = kindNotANumber
	}
	if len(answer.Sides) > 0 {
		f.Suspects = answer.Sides[0].Ranks
	}
	place := func(frame stat.Frame, ranks rankset.Set) {
		if site := frame.Place(); site != "" && !slices.Contains(f.Sites, site) {
			f.Sites, f.Places = append(f.Sites, site), append(f.Places, diagnosis.Place{Frame: frame, Ranks: ranks})
		}
	}
	place(answer.Frame, f.Suspects)
	for _, side := range answer.Sides {
		place(side.Frame, side.Ranks)
	}
	f.Details = slices.Concat(evidenceOf(answer, f.Suspects), answer.Details)
	return f
}

// evidenceOf returns the guilty line and its values.
func evidenceOf(answer *record.Answer, suspects rankset.Set) (lines []string) {
	if answer.Source != "" {
		lines = strings.Split(answer.Source, "\n")
	}
	lines = append(lines, variables.Lines(answer.Variables, suspects)...)
	if len(answer.Earlier) > 0 {
		lines = append(lines, "When it went the usual way, it had:")
		lines = append(lines, variables.Lines(answer.Earlier, suspects)...)
	}
	return lines
}
