// Package outliers finds the ranks that behave unlike their peers, and the code and the time in which they do.
// It follows AutomaDeD (Laguna and others, SC11). All its functions are pure.
package outliers

import (
	"cmp"
	"fmt"
	"slices"

	"unhang/analysis/diagnosis"
	"unhang/internal/journal"
	"unhang/internal/smm"
	"unhang/internal/store"
	"unhang/session"
	"unhang/stat"
)

// Result is what was found in a job. Its text comes in part from the job: pass it through plain.Text.
type Result struct {
	Ranks    int    `json:"ranks"`
	Outliers []Rank `json:"outliers"` // the most unusual first
	// Others has the ranks that were looked at closely and are not odd, likewise.
	Others []Rank `json:"-"`
	// Unjudged says why there is too little to compare, or is empty.
	Unjudged string   `json:"unjudged,omitempty"`
	Notes    []string `json:"notes"`
	// LeastProgressed orders the ranks of a job that hung.
	LeastProgressed []diagnosis.Standing `json:"least_progressed,omitempty"`
}

// Rank is what sets one rank apart most.
type Rank struct {
	Rank int `json:"rank"`
	// Score is the difference over the most that a healthy rank would show, so an outlier has 1 or more.
	Score float64 `json:"score"`
	// Sites are the calls before and after the code in question.
	Sites   []string `json:"sites"`
	Kind    string   `json:"kind"`
	Summary string   `json:"summary"`
	Region  string   `json:"region"`
	// From and Until are seconds since the session began. Lost is the seconds that it took too many.
	From  float64 `json:"from"`
	Until float64 `json:"until"`
	Lost  float64 `json:"lost"`
	// Own has the rank's times in the region, and Others those of what Compared names: "peers" or "baseline".
	Own      *Timing `json:"own,omitempty"`
	Others   *Timing `json:"others,omitempty"`
	Compared string  `json:"compared,omitempty"`
	// The model's distances from its cluster's medoid and from its neighbours, and the Lk-norm between Own and Others.
	ClusterDistance   float64 `json:"cluster_distance"`
	NeighbourDistance float64 `json:"neighbour_distance"`
	EdgeDistance      float64 `json:"edge_distance"`

	Frames []stat.Frame `json:"-"` // parallels Sites
}

// Timing sums up the times of a region, in seconds.
type Timing struct {
	Count     uint64        `json:"count"`
	Mean      float64       `json:"mean"`
	Longest   float64       `json:"longest"`
	Histogram smm.Histogram `json:"-"`
}

// The kinds of outlier.
const (
	KindStall  = "stall"  // it once took far too long
	KindSlow   = "slow"   // it keeps taking too long
	KindStuck  = "stuck"  // it has not come back to MPI
	KindPath   = "path"   // it makes other calls
	KindBehind = "behind" // it holds up a hung job from within MPI
)

func (r *Rank) addFrame(frame stat.Frame) {
	if site := frame.Place(); site != "" && !slices.Contains(r.Sites, site) {
		r.Sites, r.Frames = append(r.Sites, site), append(r.Frames, frame)
	}
}

// Of finds the outliers of a stored or running job. Baseline may be nil.
func Of(s *session.Session, job, baseline *session.Job) (Result, error) {
	in, moment, err := inputOf(job, s.Outcome == session.Running)
	if err != nil {
		return Result{}, err
	}
	if baseline != nil {
		if in.Baseline, err = baselineFor(in, baseline); err != nil {
			return Result{}, fmt.Errorf("the baseline cannot be used: %w", err)
		}
	}
	result := Find(in)
	if s.ReplayOf != "" || s.Provocation != nil {
		result.Notes = append(result.Notes, "unhang steered this run, so its times are not the program's own.")
	}
	if in.Outcome != session.Hung {
		return result, nil
	}
	result.addSampledLines(moment)
	if result.LeastProgressed, err = diagnosis.Standings(s, job, in.Models); len(result.LeastProgressed) > 0 {
		result.blameHang(in, moment)
	}
	return result, err
}

// inputOf has no moment for a running job whose agents keep the models: that would read the whole journal.
func inputOf(job *session.Job, running bool) (in Input, moment *session.Moment, err error) {
	if in.Models, err = store.JobOf(job).Models(); err != nil {
		return in, nil, err
	}
	if in.Definitions, err = job.Definitions(); err != nil {
		return in, nil, err
	}
	if in.Outcome = session.Running; running && !job.HasMoment() {
		return in, nil, nil
	}
	if moment, err = job.Moment(); err != nil {
		return in, nil, err
	}
	in.Outcome = job.Outcome()
	in.Polling = func(rank int) bool {
		reports := func(thread journal.Activity) bool { return len(thread.Reports) > 0 }
		return !in.Models[rank].SawPolls && slices.ContainsFunc(moment.State.Ranks[rank].Threads, reports)
	}
	return in, moment, nil
}

func byScore(a, b Rank) int {
	return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Rank, b.Rank))
}
