package trace

import (
	"errors"
	"math"
)

// A few bytes can claim a loop of any length. Most are never unrolled, but some numbers must be listed one by one.
const (
	// MostListed is how many numbers of a trace may be held in memory at once.
	MostListed = 1 << 28
	mostRuns   = 1 << 53 // of one step
	mostValue  = 1 << 62
)

var errTooLarge = errors.New("describes more calls than can be unrolled in memory; it is damaged, or of a run that must be recorded shorter")

// checkSize refuses a trace whose programs would overflow or fill the memory.
func (t *Trace) checkSize() error {
	for rank := range t.Ranks {
		room := float64(MostListed)
		if !fits(t.Nodes, rank, func(*Node) int64 { return 1 }, &room) {
			return errTooLarge
		}
	}
	return nil
}

// fits follows Program, and takes from room what that and a Reader would list.
func fits(nodes []*Node, rank int, runsOf func(*Node) int64, room *float64) bool {
	for _, node := range nodes {
		if !node.Ranks.Contains(rank) {
			continue
		}
		runs := runsOf(node)
		for _, field := range node.Fields() {
			series := node.Values[field].On(rank)
			magnitude := series.magnitude(runs)
			switch {
			case magnitude > mostValue || field == Requests && magnitude > MostListed:
				return false
			case field.IsRank():
				*room -= float64(series.distinctPrefix(runs))
			}
		}
		var turns int64
		if node.Has(Loop) {
			turns = node.Values[Turns].On(rank).Sum(runs)
		}
		if node.Has(Irregular) {
			*room -= float64(turns)
		}
		if *room < 0 || turns < 0 || turns > mostRuns || !fits(node.Body, rank, runsWithin(node, rank, turns), room) {
			return false
		}
	}
	return true
}

// magnitude is at least the absolute value of each of the first n numbers. Unlike Bounds it cannot overflow.
func (s Series) magnitude(n int64) (most float64) {
	for _, piece := range s.Pieces {
		steps := math.Abs(float64(piece.Step)) * float64((piece.Length-1)/int64(len(piece.Values)))
		for _, value := range piece.Values {
			most = max(most, math.Abs(float64(value))+steps)
		}
	}
	return most + math.Abs(float64(s.Drift))*float64(max(0, n-1)/s.Cycle())
}
