package trail

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"unhang/cdc"
	"unhang/internal/chunk"
	"unhang/internal/journal"
	"unhang/internal/rankset"
)

// Annex is the name under which a session keeps its summaries, one for each host.
const Annex = "summary"

// hostSummary is one host's piece.
type hostSummary struct {
	Steps     []Step            `json:"steps"`
	Stretches [][]byte          `json:"stretches,omitempty"`
	Trails    []*Trail          `json:"trails"`
	Balances  map[int][]Balance `json:"balances,omitempty"`
	Uses      map[int][]Use     `json:"uses"`
	Loops     map[int]*Loop     `json:"loops,omitempty"`
}

// Encode returns the host's piece, with what Loops has returned.
func (r *Recorder) Encode(loops map[int]*Loop) []byte {
	host := hostSummary{Steps: r.steps.steps, Stretches: r.steps.stretches, Balances: map[int][]Balance{}, Uses: map[int][]Use{}}
	for _, number := range slices.Sorted(maps.Keys(r.ranks)) {
		rank := r.ranks[number]
		host.Uses[number] = rank.allUses()
		if balances := rank.allBalances(); len(balances) > 0 {
			host.Balances[number] = balances
		}
		for _, growing := range rank.trails {
			t := growing.Trail
			t.Ranks = rankset.Of(number)
			host.Trails = append(host.Trails, &t)
		}
	}
	host.Loops = loops
	host.Trails = joinEqual(host.Trails)
	text, _ := json.Marshal(host) // none of its types can fail
	return cdc.Compress(nil, text, cdc.Fast)
}

var errSummary = fmt.Errorf("%w: the summary of a host's calls does not decode", chunk.ErrDamaged)

// joinEqual makes one trail of those with the same steps.
func joinEqual(trails []*Trail) (joined []*Trail) {
	type key struct {
		comm   journal.CommID
		sum    uint64
		length int
		cut    bool
	}
	places := map[key]int{}
	var ranks [][]rankset.Set
	for _, t := range trails {
		k := key{t.Comm, t.Sum, t.Length, t.Cut}
		if _, known := places[k]; !known {
			places[k] = len(joined)
			joined, ranks = append(joined, t), append(ranks, nil)
		}
		ranks[places[k]] = append(ranks[places[k]], t.Ranks)
	}
	for i, t := range joined {
		t.Ranks = rankset.Set{}.Union(ranks[i]...)
	}
	slices.SortFunc(joined, func(a, b *Trail) int {
		return cmp.Or(cmp.Compare(a.Comm, b.Comm), cmp.Compare(a.Ranks.First(), b.Ranks.First()))
	})
	return joined
}

// Decode makes the summary of a job with that many ranks from the pieces of its hosts.
func Decode(ranks int, pieces [][]byte) (Summary, error) {
	s := Summary{Trails: map[journal.CommID][]*Trail{}, Balances: map[int][]Balance{}, Uses: map[int][]Use{}}
	s.Loops = map[int]*Loop{}
	var all []*Trail
	for _, piece := range pieces {
		host := &hostSummary{}
		text, err := cdc.Decompress(nil, piece, chunk.MaxSize)
		if err != nil || json.Unmarshal(text, host) != nil {
			return Summary{}, errSummary
		}
		for _, t := range host.Trails {
			if t == nil || !t.fits(host, ranks) {
				return Summary{}, errSummary
			}
			t.host = host
		}
		for rank, loop := range host.Loops {
			if loop == nil || loop.Rounds <= 0 || len(loop.Calls) == 0 {
				return Summary{}, errSummary
			}
			s.Loops[rank] = loop
		}
		all = append(all, host.Trails...)
		maps.Copy(s.Balances, host.Balances)
		maps.Copy(s.Uses, host.Uses)
	}
	for _, t := range joinEqual(all) {
		s.Trails[t.Comm] = append(s.Trails[t.Comm], t)
	}
	return s, nil
}

func (t *Trail) fits(host *hostSummary, ranks int) bool {
	isOutside := func(stretch int32) bool { return stretch < 0 || int(stretch) >= len(host.Stretches) }
	isStored := t.Length >= 0 && t.Length <= len(t.Stretches)*StretchRounds+min(len(t.Tail), StretchRounds)
	inJob := !t.Ranks.Empty() && t.Ranks.Minus(rankset.Range(0, ranks-1)).Empty()
	return isStored && inJob && !slices.ContainsFunc(t.Stretches, isOutside)
}
