package iocheck

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"unhang/internal/mpi"
	"unhang/session"
)

// gaps are what a check knows that it has missed.
type gaps struct {
	cut         bool
	beforeStart int
	unseen      map[Source]fileSet
	intricate   fileSet
}

type fileSet map[string]bool

func (set fileSet) String() string {
	first := slices.Min(slices.Collect(maps.Keys(set)))
	if len(set) == 1 {
		return first
	}
	return fmt.Sprintf("%s and %d more", first, len(set)-1)
}

func (g *gaps) noteUnseen(source Source, file *File) {
	if g.unseen == nil {
		g.unseen = map[Source]fileSet{}
	}
	if g.unseen[source] == nil {
		g.unseen[source] = fileSet{}
	}
	g.unseen[source][file.Path] = true
}

func (g *gaps) noteIntricate(file *File) {
	if g.intricate == nil {
		g.intricate = fileSet{}
	}
	g.intricate[file.Path] = true
}

func (g *gathering) limits() (limits []string) {
	if g.beforeStart > 0 {
		limits = append(limits, fmt.Sprintf("The journal's limit dropped the start of the job, so the first %d accesses are not checked; raise --journal-limit.", g.beforeStart))
	}
	if g.doubtful {
		limits = append(limits, "More requests and messages were in flight at once than the check can follow, so from there on it may miss or imagine an order.")
	}
	if g.cut {
		limits = append(limits, "The job made more accesses than --trace-io keeps, so the later ones are not checked.")
	}
	if g.intricate != nil {
		limits = append(limits, fmt.Sprintf("The views have more than %d ranges in all, so some accesses to %s are not checked.", mostRanges, g.intricate))
	}
	for _, source := range slices.SortedFunc(maps.Keys(g.unseen), func(a, b Source) int { return cmp.Compare(a.Place(), b.Place()) }) {
		limits = append(limits, fmt.Sprintf("%s uses %s; those accesses are not checked.", source.Place(), g.unseen[source]))
	}
	if g.sources.python {
		limits = append(limits, "Python's own buffers are seen from below: a read includes what was read ahead, and a write has the line that flushed it.")
	}
	return append(limits, "Accesses through mmap or asynchronous POSIX I/O, and those of child processes, cannot be seen.")
}

func limitsOfJob(s *session.Session, job *session.Job) (limits []string) {
	if len(s.Jobs) > 1 {
		limits = append(limits, fmt.Sprintf("Only job %d of the session's %d is checked; --job N checks another.", job.Number, len(s.Jobs)))
	}
	if !job.Missing.Empty() {
		limits = append(limits, fmt.Sprintf("The record lacks %s, with any accesses and any order that passes through there.", job.Missing.Phrase()))
	}
	if job.Outcome() == session.Running {
		limits = append(limits, "The job has not ended, so its latest accesses may look unordered.")
	}
	return limits
}

func limitsOfOrder(called map[mpi.Call]bool) []string {
	var names []string
	for call := range mpi.Calls() {
		if called[call] {
			names = append(names, call.String())
		}
	}
	if names == nil {
		return nil
	}
	return []string{fmt.Sprintf("The job calls %s, which the check does not count as order; a pair that only this orders is listed too.", strings.Join(names, ", "))}
}
