package outliers

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"unhang/internal/rankset"
	"unhang/internal/smm"
	"unhang/stat"
)

// Time writes microseconds with two or three digits.
func Time(microseconds float64) string {
	switch {
	case microseconds < 1000:
		return fmt.Sprintf("%.0f us", microseconds)
	case microseconds < 10e3:
		return fmt.Sprintf("%.1f ms", microseconds/1e3)
	case microseconds < 1e6:
		return fmt.Sprintf("%.0f ms", microseconds/1e3)
	case microseconds < 100e6:
		return fmt.Sprintf("%.1f s", microseconds/1e6)
	}
	return fmt.Sprintf("%.0f s", microseconds/1e6)
}

func rounded(value float64) float64 { return math.Floor(value*1000) / 1000 }

func (a *analysis) frame(site int32) stat.Frame { return a.Definitions.Sites[a.places[site].ID].Frame }

func (a *analysis) callAt(site int32) string {
	if at := a.Definitions.Sites[a.places[site].ID].Label(); at != "" {
		return fmt.Sprintf("%s (%s)", a.places[site].Call, at)
	}
	return a.places[site].Call.String()
}

func (a *analysis) regionOf(e evidence) string {
	switch {
	case e.inCall:
		return a.callAt(e.link.from)
	case e.kind == KindStuck:
		return "the code after " + a.callAt(e.link.from)
	}
	return fmt.Sprintf("the code between %s and %s", a.callAt(e.link.from), a.callAt(e.to))
}

func (a *analysis) describe(r remoteness, e evidence) Rank {
	rank := Rank{Rank: r.rank, Sites: []string{}, ClusterDistance: rounded(r.medoid), NeighbourDistance: rounded(r.neighbour)}
	if e.score <= 0 {
		return rank
	}
	rank.Score, rank.Kind, rank.Region, rank.EdgeDistance = rounded(e.score), e.kind, a.regionOf(e), rounded(e.distance())
	rank.From, rank.Until, rank.Lost = rounded(float64(e.from)/1e6), rounded(float64(e.until)/1e6), rounded(max(e.lost, 0)/1e6)
	sites := []int32{e.link.from, e.to}
	if e.kind == KindPath {
		slices.Reverse(sites)
	}
	for _, site := range sites {
		rank.addFrame(a.frame(site))
	}
	if rank.Own, rank.Compared = timingOf(e.own), "peers"; e.against == itsTwin {
		rank.Compared = "baseline"
	}
	var others smm.Times
	for _, o := range e.others {
		others = others.Plus(&smm.Times{Count: o.Count, Total: o.Total, Longest: o.Longest, Detail: &smm.Detail{Histogram: o.Histogram()}})
	}
	rank.Others = timingOf(&others)
	if rank.Summary = a.summary(r.rank, e); a.waits(e.link) && e.kind != KindPath {
		rank.Summary += " It was not waiting, but stopped or asleep."
	}
	return rank
}

func timingOf(t *smm.Times) *Timing {
	if t.Count == 0 {
		return nil
	}
	return &Timing{t.Count, t.Mean() / 1e6, float64(t.Longest) / 1e6, t.Histogram()}
}

func (a *analysis) summary(rank int, e evidence) string {
	region, from, until := a.regionOf(e), float64(e.from)/1e6, float64(e.until)/1e6
	usual := [...]string{
		itsPeers: "its peers take", itsPast: "it usually takes", itsTwin: "in the baseline it takes", itsPeersAndTwin: "its peers and the baseline suggest",
	}[e.against] + " " + Time(e.usual)
	switch e.kind {
	case KindStall:
		return fmt.Sprintf("Rank %d stalled for %s in %s, from %.2f s to %.2f s; %s there.", rank, Time(e.got), region, from, until, usual)
	case KindSlow:
		return fmt.Sprintf("Rank %d is slow in %s, from %.2f s to %.2f s: %s each time, where %s. It lost %s.", rank, region, from, until, Time(e.got), usual, Time(e.lost))
	case KindStuck:
		text := fmt.Sprintf("Rank %d has been in %s for %s, since %.2f s", rank, region, Time(e.got), from)
		if len(e.others) > 0 || e.against == itsPast {
			text += "; " + usual + " there"
		}
		return text + "."
	}
	others := "its peers make"
	if e.against == itsTwin {
		others = "the baseline suggests"
	}
	return fmt.Sprintf("Rank %d takes another path: its calls of %s number %.0f, where %s %.0f.", rank, a.callAt(e.to), e.got, others, e.usual)
}

func whyUnjudged(profiles []*profile, hasBaseline bool) string {
	needed := fewestRanks
	if hasBaseline {
		needed = 1
	}
	if len(profiles) < needed {
		return fmt.Sprintf("Too few ranks to judge: %d recorded, and it takes %d to tell which one is odd. Run more, or give a good run with --baseline.", len(profiles), needed)
	}
	busy := 0
	for _, p := range profiles {
		if p.calls() >= fewestCalls {
			if busy++; busy == needed {
				return ""
			}
		}
	}
	return fmt.Sprintf("Too few calls to judge: it takes %d or more MPI calls on each of %d or more ranks. Record a longer run.", fewestCalls, needed)
}

func ranksOf(profiles []*profile) rankset.Set {
	return rankset.Of(each(profiles, func(p *profile) int { return p.rank })...)
}

// notesOn says what the models lack.
func (a *analysis) notesOn(profiles []*profile) []string {
	notes := []string{}
	if missing := rankset.Range(0, a.ranks-1).Minus(ranksOf(profiles)); !missing.Empty() {
		notes = append(notes, fmt.Sprintf("Nothing was recorded of %s.", missing.Phrase()))
	}
	if partial := ranksOf(where(profiles, func(p *profile) bool { return p.Partial })); !partial.Empty() {
		notes = append(notes, fmt.Sprintf("A model holds only so many call sites; the latest of %s are left out.", partial.Phrase()))
	}
	return notes
}

// duty is time that a rank took and was excused for.
type duty struct {
	rank int
	evidence
}

// notesOnTimes tells of what is worth knowing and makes no rank odd.
func (a *analysis) notesOnTimes(profiles []*profile) (notes []string) {
	if len(a.duties) > 0 {
		d := slices.MaxFunc(a.duties, func(x, y duty) int { return cmp.Compare(x.lost, y.lost) })
		notes = append(notes, fmt.Sprintf("Rank %d took %s in %s. That looks like its role; --baseline with a good run would tell.", d.rank, Time(d.got), a.regionOf(d.evidence)))
	}
	slower := where(profiles, func(p *profile) bool {
		if p.twin == nil {
			return false
		}
		d := compare(p, p.twin)
		return d.slower-d.faster > 0.25
	})
	if 4*len(slower) > len(profiles) && len(profiles) >= fewestRanks {
		phrase := ranksOf(slower).Phrase()
		notes = append(notes, strings.ToUpper(phrase[:1])+phrase[1:]+" took much longer than in the baseline. That is too many for one to be odd; suspect the input, the build or the machine.")
	}
	return notes
}
