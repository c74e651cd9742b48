package report

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"unhang/analysis/races"
	"unhang/internal/plain"
	"unhang/internal/rankset"
	"unhang/internal/words"
	"unhang/session"
)

// Races lists the wildcards that could have matched another message, the most suspicious first.
type Races struct {
	Races  []Race          `json:"races"`
	Groups []RaceGroup     `json:"groups"`
	Probes []UnpinnedProbe `json:"unpinned_probes"`
	Job    int             `json:"job"`
	Jobs   int             `json:"jobs"` // in the session

	wildcards, shown int
	hasPaths, capped bool
}

// Race is one receive or probe.
type Race struct {
	Rank int32 `json:"rank"`
	// N is the receive, or the one that a probe led to. It is the rank's next if the probe found nothing, and 0 if the receive never completed.
	N            uint64      `json:"n"`
	Site         string      `json:"site"`
	Source       int32       `json:"source"` // -1 if it took nothing
	Alternatives rankset.Set `json:"alternatives"`
	Differs      []string    `json:"differs"`
	Flip         string      `json:"flip"` // for the alternative that differs the most
	Group        int         `json:"group"`

	took, rival string
}

// RaceGroup is the races of one call site.
type RaceGroup struct {
	Site    string      `json:"site"`
	Path    []string    `json:"path"`
	Call    string      `json:"call"`
	Ranks   rankset.Set `json:"ranks"`
	Count   int         `json:"count"`
	Differs []string    `json:"differs"`

	path string
}

// UnpinnedProbe is a wildcard probe that a receive from any source follows.
type UnpinnedProbe struct {
	Site        string `json:"site"`
	ReceiveSite string `json:"receive_site"`
	Count       int    `json:"count"`
}

// RacesOf finds those of one of a session's jobs. The text shows that many of each group.
func RacesOf(s *session.Session, job *races.Job, shown int) Races {
	r := Races{Races: []Race{}, Groups: []RaceGroup{}, Probes: []UnpinnedProbe{}, Job: job.Stored.Number, Jobs: len(s.Jobs), shown: shown, hasPaths: job.HasPaths()}
	for rank := range job.Ranks {
		for range job.Ranks[rank].Wildcards() {
			r.wildcards++
		}
		r.capped = r.capped || job.Ranks[rank].Skipped > 0
	}
	groups, count := job.Groups(), 0
	for _, g := range groups {
		count += len(g.Races)
	}
	r.Races = slices.Grow(r.Races, count)
	for number, g := range groups {
		group := RaceGroup{
			Site: g.Site.String(), Call: job.Describe(*job.Posted(g.Races[0].Choice)), Count: len(g.Races), Differs: g.Differs.Names(), Ranks: g.Ranks(), path: races.Path(g.Site),
		}
		for _, frame := range g.Site.CallPath() {
			group.Path = append(group.Path, frame.Site())
		}
		for i, each := range g.Races {
			took := job.Took(each.Choice)
			race := Race{
				Rank: each.Rank, N: job.Receive(each.Choice), Site: group.Site, Source: took.Rank, Alternatives: each.Senders,
				Differs: each.Differs.Names(), Flip: job.FlipName(each.Choice, each.Send.Rank), Group: number,
			}
			if i < shown {
				race.took, race.rival = describeSend(job, took), describeSend(job, each.Send)
			}
			r.Races = append(r.Races, race)
		}
		r.Groups = append(r.Groups, group)
	}
	for _, probe := range job.UnpinnedProbes() {
		r.Probes = append(r.Probes, UnpinnedProbe{probe.Probe.String(), probe.Receive.String(), probe.Count})
	}
	return r
}

func describeSend(job *races.Job, send session.Ref) string {
	if send == session.None {
		return "nothing"
	}
	return races.DescribeMessage(job.Message(send))
}

// WriteText writes the races for a person.
func (r Races) WriteText(w io.Writer) {
	out := bufio.NewWriter(w)
	defer out.Flush()
	line := func(format string, arguments ...any) {
		fmt.Fprintln(out, plain.Text(fmt.Sprintf(format, arguments...)))
	}
	if len(r.Races) == 0 {
		line("No race: no receive or probe could have matched another message (%s from any source).", words.Count(r.wildcards, "call"))
	} else {
		line("%s at %s, the most suspicious first.", words.Count(len(r.Races), "race"), words.Count(len(r.Groups), "call site"))
	}
	inJob := ""
	if r.Jobs > 1 {
		inJob = fmt.Sprint(" --job ", r.Job)
		line("That is for job %d of %d; --job chooses another.", r.Job, r.Jobs)
	}
	if r.capped {
		line("The journal's size limit dropped the start of the run, and the races there.")
	}
	rest := r.Races
	for number, group := range r.Groups {
		line("")
		line("%d. %s: %s; %s on %s", number+1, group.Site, group.Call, words.Count(group.Count, "race"), group.Ranks.Phrase())
		if len(group.Path) > 1 {
			line("   in %s", group.path)
		}
		if len(group.Differs) > 0 {
			line("   The messages differ in %s.", strings.Join(group.Differs, ", "))
		} else {
			line("   The messages are of one kind.")
		}
		for _, race := range rest[:min(group.Count, r.shown)] {
			line("   --flip %s   could have matched %s", race.Flip, race.Alternatives.Phrase())
			line("       took  %s", race.took)
			line("       other %s", race.rival)
		}
		if more := group.Count - r.shown; more > 0 {
			line("   and %d more, which --all shows", more)
		}
		rest = rest[group.Count:]
	}
	for _, probe := range r.Probes {
		line("")
		line("The wildcard probe at %s is followed by a wildcard receive at %s (%s), which may take another message than was probed. Give it the source and tag from the probe's status.",
			probe.Site, probe.ReceiveSite, words.Count(probe.Count, "time"))
	}
	if len(r.Races) > 0 {
		line("")
		line("`unhang replay%s --flip %s` tries the first; `unhang hunt` tries one after the other.", inJob, r.Races[0].Flip)
		if !r.hasPaths {
			line("If MPI is wrapped in helpers, `unhang replay --call-paths -o DIR` tells their callers apart.")
		}
	}
}
