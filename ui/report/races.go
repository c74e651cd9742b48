package report

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"unhang/analysis/races"
	"unhang/internal/plain"
	"unhang/internal/rankset"
	"unhang/internal/words"
	"unhang/session"
)

// Races lists the wildcards that could have matched another message, the most suspicious first.
// There may be more than fit in memory, so WriteJSON adds them one by one, under "races".
type Races struct {
	Groups []RaceGroup     `json:"groups"`
	Probes []UnpinnedProbe `json:"unpinned_probes"`
	Job    int             `json:"job"`
	Jobs   int             `json:"jobs"` // in the session
	// Limits says in sentences what the search could not see.
	Limits []string `json:"limits,omitempty"`

	job    *races.Job
	survey *races.Survey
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
}

// RaceGroup is the races of one call site.
type RaceGroup struct {
	Site    string      `json:"site"`
	Library string      `json:"library,omitempty"` // the library function that is called at Site
	Path    []string    `json:"path"`
	Call    string      `json:"call"`
	Ranks   rankset.Set `json:"ranks"`
	Count   int         `json:"count"`
	Differs []string    `json:"differs"`

	label string
	path  string
}

// UnpinnedProbe is a wildcard probe that a receive from any source follows.
type UnpinnedProbe struct {
	Site        string `json:"site"`
	ReceiveSite string `json:"receive_site"`
	Count       int    `json:"count"`
}

// RacesOf lists those that a survey of one of a session's jobs has kept.
func RacesOf(s *session.Session, job *races.Job, survey *races.Survey) Races {
	r := Races{Groups: []RaceGroup{}, Probes: []UnpinnedProbe{}, Job: job.Stored.Number, Jobs: len(s.Jobs), Limits: survey.Limits(), job: job, survey: survey}
	for _, g := range survey.Groups {
		group := RaceGroup{
			Site: g.Site.String(), Library: g.Site.Library, label: g.Site.Label(),
			Call: job.Describe(g.First[0].Posted), Count: g.Count, Differs: g.Differs.Names(), Ranks: g.Ranks, path: races.Path(g.Site),
		}
		for _, frame := range g.Site.CallPath() {
			group.Path = append(group.Path, frame.Site())
		}
		r.Groups = append(r.Groups, group)
	}
	for _, probe := range survey.Probes {
		r.Probes = append(r.Probes, UnpinnedProbe{probe.Probe.String(), probe.Receive.String(), probe.Count})
	}
	return r
}

// WriteJSON writes one indented object.
func (r Races) WriteJSON(w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprint(out, "{\n  \"races\": [")
	separator := "\n    "
	for number, g := range r.survey.Groups {
		for race, err := range r.survey.Each(g) {
			if err != nil {
				return err
			}
			text, err := json.MarshalIndent(Race{
				Rank: race.Rank, N: race.N, Site: r.Groups[number].Site, Source: race.Took.Rank, Alternatives: race.Senders,
				Differs: race.Differs.Names(), Flip: race.FlipName(race.Rival.Rank), Group: number,
			}, "    ", "  ")
			if err != nil {
				return err
			}
			fmt.Fprint(out, separator)
			if _, err := out.Write(text); err != nil {
				return err
			}
			separator = ",\n    "
		}
	}
	if r.survey.Races > 0 {
		fmt.Fprint(out, "\n  ")
	}
	rest, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "],%s\n", rest[len("{"):])
	return out.Flush()
}

func (r Races) describeSend(send races.Send) string {
	if send == races.Nothing {
		return "nothing"
	}
	return races.DescribeMessage(r.job.Message(send))
}

// WriteText writes the races for a person.
func (r Races) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	line := func(format string, arguments ...any) {
		fmt.Fprintln(out, plain.Text(fmt.Sprintf(format, arguments...)))
	}
	line("%s", r.headline())
	inJob := ""
	if r.Jobs > 1 {
		inJob = fmt.Sprint(" --job ", r.Job)
		line("That is for job %d of %d; --job chooses another.", r.Job, r.Jobs)
	}
	for _, limit := range r.Limits {
		line("%s", limit)
	}
	for number := range r.Groups {
		line("")
		if err := r.writeGroup(line, number); err != nil {
			return err
		}
	}
	for _, probe := range r.Probes {
		line("")
		line("The wildcard probe at %s is followed by a wildcard receive at %s (%s), which may take another message than was probed. Give it the source and tag from the probe's status.",
			probe.Site, probe.ReceiveSite, words.Count(probe.Count, "time"))
	}
	if len(r.Groups) > 0 {
		first := r.survey.Groups[0].First[0]
		line("")
		line("`unhang replay%s --flip %s` tries the first; `unhang hunt` tries one after the other.", inJob, first.FlipName(first.Rival.Rank))
		if !r.job.HasPaths() {
			line("This session has no call paths. If MPI is wrapped in helpers, a new `unhang run` tells their callers apart.")
		}
	}
	return out.Flush()
}

func (r Races) headline() string {
	wildcards := words.Count(r.survey.Wildcards, "call")
	switch {
	case r.survey.Races > 0:
		return fmt.Sprintf("%s at %s, the most suspicious first.", words.Count(r.survey.Races, "race"), words.Count(len(r.Groups), "call site"))
	case r.survey.IsComplete():
		return fmt.Sprintf("No race: no receive or probe could have matched another message (%s from any source).", wildcards)
	}
	return fmt.Sprintf("No race was found (%s from any source), but there may be some.", wildcards)
}

func (r Races) writeGroup(line func(format string, arguments ...any), number int) error {
	group := r.Groups[number]
	line("%d. %s: %s; %s on %s", number+1, group.label, group.Call, words.Count(group.Count, "race"), group.Ranks.Phrase())
	if len(group.Path) > 1 {
		line("   in %s", group.path)
	}
	if len(group.Differs) > 0 {
		line("   The messages differ in %s.", strings.Join(group.Differs, ", "))
	} else {
		line("   The messages are of one kind.")
	}
	more := group.Count
	for race, err := range r.survey.Each(r.survey.Groups[number]) {
		if err != nil {
			return err
		}
		line("   --flip %s   could have matched %s", race.FlipName(race.Rival.Rank), race.Senders.Phrase())
		line("       took  %s", r.describeSend(race.Took))
		line("       other %s", r.describeSend(race.Rival))
		more--
	}
	if more > 0 {
		line("   and %d more, which --all shows", more)
	}
	return nil
}
