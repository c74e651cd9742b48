package outliers

import (
	"fmt"
	"slices"

	"unhang/session"
)

// addSampledLines adds the line at which a stuck rank was seen.
func (r *Result) addSampledLines(moment *session.Moment) {
	if len(moment.Samples) == 0 {
		return
	}
	samples := moment.Samples[len(moment.Samples)-1]
	for i := range r.Outliers {
		if rank := &r.Outliers[i]; rank.Kind == KindStuck && rank.Rank < len(samples) {
			if frame, found := samples[rank.Rank].Where(); found && frame.Site() != "" {
				rank.addFrame(frame)
				rank.Summary += fmt.Sprintf(" It was last seen at %s.", frame.Place())
			}
		}
	}
}

// blameHang puts first the ranks that hold up a hung job, if they are few. In a deadlock none of them is out of MPI.
func (r *Result) blameHang(in Input, moment *session.Moment) {
	few, worst := max(1, r.Ranks/4), 1.0
	if r.Unjudged != "" || slices.ContainsFunc(r.Outliers, func(o Rank) bool { return o.Kind == KindStuck }) {
		return
	}
	if len(r.Outliers) > 0 {
		worst = r.Outliers[0].Score
	}
	least := r.LeastProgressed[0]
	if least.Ranks.Len() > few {
		return
	}
	var blamed []Rank
	among := ""
	if least.HoldsUp {
		among = " of those that hold the job up"
	}
	for number := range least.Ranks.All() {
		last := in.Models[number].Last
		waited := float64(max(0, moment.Time.Microseconds()-last.Since))
		rank := Rank{
			Rank: number, Score: rounded(worst + waited/shortestStall), Kind: KindBehind, Sites: []string{}, Region: least.Where,
			Summary: fmt.Sprintf("Rank %d has made the least progress%s. Since %.2f s it is %s.", number, among, float64(last.Since)/1e6, least.Where),
			From:    rounded(float64(last.Since) / 1e6), Until: rounded(moment.Time.Seconds()), Lost: rounded(waited / 1e6),
		}
		rank.addFrame(least.Frame)
		blamed = append(blamed, rank)
	}
	slices.SortStableFunc(blamed, byScore)
	isBlamed := func(o Rank) bool { return least.Ranks.Contains(o.Rank) }
	r.Outliers, r.Others = append(blamed, slices.DeleteFunc(r.Outliers, isBlamed)...), slices.DeleteFunc(r.Others, isBlamed)
}
