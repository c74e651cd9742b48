package variables

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"unhang/internal/plain"
)

// WhyNone says why Select finds nothing for a query, and what to do.
func (t Table) WhyNone(query Query) string {
	var frames []Frame
	for _, some := range t.framesOf(query) {
		frames = append(frames, some...)
	}
	hasLines := slices.ContainsFunc(frames, func(frame Frame) bool { return frame.Line > 0 })
	subject, within := "the program", ""
	if query.Function != "" {
		subject, within = plain.Text(query.Function), " in "+plain.Text(query.Function)
	}
	noneWasRead := len(t.Variables) == 0 && ranksOf(t.Unread).Equal(t.Ranks)
	unnamed := query
	unnamed.Names = nil
	switch others := t.Select(unnamed); {
	case t.Missing != "":
		return plain.Text(t.Missing)
	case t.Ranks.Empty():
		return "no rank has answered; the job may have ended"
	case len(t.Unread) > 0 && (len(t.Frames) == 0 || noneWasRead):
		return strings.Join(t.unreadNotes(), "; ")
	case len(t.Frames) == 0:
		return "no rank is in code of your own that has debug information; compile with -g, or say with --own which code is yours"
	case len(frames) == 0:
		return fmt.Sprintf("no rank is in a function %q of yours; they are in %s", query.Function, listOf(t.functions()))
	case !hasLines:
		return subject + " has no debug information; compile it with -g"
	case len(query.Names) > 0 && len(others) > 0:
		return fmt.Sprintf("there is no variable %s%s; there are %s", listOf(query.Names), within, listOf(namesOf(others)))
	case len(query.Names) > 0:
		return fmt.Sprintf("there is no variable %s%s", listOf(query.Names), within)
	case len(others) > 0:
		return "this call of " + subject + " was not read; of a recursion, only the ends are"
	case !query.Ranks.Empty() && len(t.Select(Query{Function: query.Function})) > 0:
		return fmt.Sprintf("there are no variables of %s%s", query.Ranks.Phrase(), within)
	}
	return subject + " has no variables here, or was compiled with line numbers only; -g describes variables too"
}

// Notes say what the table lacks.
func (t Table) Notes() []string {
	notes := t.unreadNotes()
	if t.Partial {
		notes = append(notes, "some variables were left out; in a job that is alive, :print reads any")
	}
	return notes
}

func (t Table) unreadNotes() (notes []string) {
	const mostNotes = 4
	for _, unread := range t.Unread[:min(len(t.Unread), mostNotes)] {
		notes = append(notes, fmt.Sprintf("%s could not be read: %s", unread.Ranks.Phrase(), plain.Text(unread.Text)))
	}
	return notes
}

func (t Table) functions() []string {
	functions := map[string]bool{}
	for _, frame := range t.Frames {
		functions[frame.Function] = true
	}
	return slices.Sorted(maps.Keys(functions))
}

func namesOf(list []Variable) (names []string) {
	for _, v := range list {
		names = append(names, v.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func listOf(names []string) string {
	const mostNames = 12
	text := plain.Text(strings.Join(names[:min(len(names), mostNames)], ", "))
	if len(names) > mostNames {
		text += fmt.Sprintf(" and %d more", len(names)-mostNames)
	}
	return text
}
