package store

import (
	"errors"
	"fmt"
	"slices"

	"unhang/cdc"
	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/order"
)

// traffic is what the codec clock-delta takes from a journal. It is far smaller than a History.
type traffic struct {
	timelines []cdc.Timeline
	ranks     []rankTraffic
	comms     map[journal.CommID]*journal.Comm
	size      int // sends, receives and probes
}

// rankTraffic ties a rank's entries in the lane Matches to the receives of its timeline.
type rankTraffic struct {
	hidden    bool // its senders are what is being decoded, so the journal's are not looked at
	threaded  bool
	postings  int32
	receives  int32
	wildcards []wildcard
	claimed   int             // wildcards from here on are probes that no receive has followed yet
	open      map[uint64]span // by operation, the wildcards that its message will settle
}

type span struct{ from, to int }

// wildcard is a receive or probe that left its source open.
type wildcard struct {
	comm    journal.CommID
	posting int32
	receive int32 // -1 if it led to no message
}

// ErrTooMuchTraffic is the error of the codec clock-delta for a job beyond its limit.
var ErrTooMuchTraffic = errors.New("the job has more sends and receives")

// readTraffic gives up once the size is above the limit.
func (j *Job) readTraffic(hidden func(rank int) bool, limit int) (*traffic, error) {
	definitions, err := j.Definitions()
	if err != nil {
		return nil, err
	}
	t := &traffic{timelines: make([]cdc.Timeline, j.Ranks), ranks: make([]rankTraffic, j.Ranks), comms: definitions.Comms}
	for rank := range t.ranks {
		t.ranks[rank] = rankTraffic{hidden: hidden(rank), open: map[uint64]span{}}
	}
	err = j.eachBlock(allRanks, func(rank int, block *journal.Block) bool {
		t.size += t.ranks[rank].add(&t.timelines[rank], block)
		return t.size <= limit
	})
	if t.size > limit {
		return nil, fmt.Errorf("%w than %d million", ErrTooMuchTraffic, limit/1_000_000)
	}
	return t, err
}

// add returns how many sends, receives and probes the block began.
func (r *rankTraffic) add(timeline *cdc.Timeline, block *journal.Block) (count int) {
	for event := range block.Events() {
		switch kind := event.Call.Kind(); {
		case event.Sends() && event.Peer >= 0:
			timeline.Steps = append(timeline.Steps, event.Peer)
			count++
		case event.Begins() && (kind == mpi.Receive || kind == mpi.Probe || kind == mpi.MatchedProbe):
			r.post(&event)
			count++
		case event.Has(journal.Takes):
			r.take(event.About())
			timeline.Steps = append(timeline.Steps, cdc.Receive)
			if !r.hidden {
				timeline.Senders = append(timeline.Senders, event.Peer)
			}
		}
	}
	return count
}

// post guesses that a probe's message goes to the next receive. Where it does not, the lane keeps the probe's source.
func (r *rankTraffic) post(event *journal.Event) {
	r.threaded = r.threaded || event.Thread != 0
	if event.Has(journal.AnySource) {
		r.wildcards = append(r.wildcards, wildcard{event.Comm, r.postings, -1})
	}
	r.postings++
	if event.Call.Kind() != mpi.Probe && r.claimed < len(r.wildcards) {
		r.open[event.Operation] = span{r.claimed, len(r.wildcards)}
		r.claimed = len(r.wildcards)
	}
}

func (r *rankTraffic) take(operation uint64) {
	settled := r.open[operation]
	for i := settled.from; i < settled.to; i++ {
		r.wildcards[i].receive = r.receives
	}
	delete(r.open, operation)
	r.receives++
}

// sources turns the senders of a rank's receives into those of its entries in Matches, which
// count within their communicators. It fails if one of these is not defined.
func (t *traffic) sources(rank int, senders []int32) ([]int32, bool) {
	r := &t.ranks[rank]
	sources := slices.Repeat([]int32{order.AsPosted}, int(r.postings))
	places := map[journal.CommID]map[int32]int32{}
	for _, wildcard := range r.wildcards {
		if wildcard.receive < 0 {
			continue
		}
		if places[wildcard.comm] == nil {
			comm := t.comms[wildcard.comm]
			if comm == nil {
				return nil, false
			}
			places[wildcard.comm] = placesOf(comm.PeersOf(int32(rank)))
		}
		if place, found := places[wildcard.comm][senders[wildcard.receive]]; found {
			sources[wildcard.posting] = place
		}
	}
	return sources, true
}

func placesOf(ranks []int32) map[int32]int32 {
	places := make(map[int32]int32, len(ranks))
	for place, rank := range ranks {
		places[rank] = int32(place)
	}
	return places
}
