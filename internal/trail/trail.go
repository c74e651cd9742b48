// Package trail sums up what ranks have done over a whole run, for a diagnosis that must look further back than the last moment.
//
// A Trail is the sequence of a rank's collectives on one communicator. A Use counts the calls from one site.
// A Balance adds up the per-peer counts of the v and w collectives. A Loop is what a rank keeps repeating.
// All are small, and outlive a capped journal.
package trail

import (
	"encoding/binary"

	"unhang/cdc"
	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/rankset"
)

// StretchRounds is how many rounds are stored together. A program repeats few stretches many times.
const StretchRounds = 4096

// Step is how a rank entered a collective, or freed its communicator.
type Step struct {
	Call mpi.Call       `json:"call"`
	Site journal.SiteID `json:"site"`
	Root int32          `json:"root"`
	// Empty is true if all ranks are to name the same size, and that is none.
	Empty bool `json:"empty,omitempty"`
	// Operator and Type are those of a reduction.
	Operator string `json:"operator,omitempty"`
	Type     string `json:"type,omitempty"`
}

// Trail is the steps that some ranks have all taken on one communicator, window or file.
type Trail struct {
	Comm   journal.CommID `json:"comm"`
	Ranks  rankset.Set    `json:"ranks"`
	Length int            `json:"length"`
	// Cut is true if the ranks went on for longer than a trail can be.
	Cut bool `json:"cut,omitempty"`
	// Sum is a hash of the steps, alike on all hosts.
	Sum uint64 `json:"sum"`

	Stretches []int32 `json:"stretches,omitempty"` // places in its host's
	Tail      []byte  `json:"tail,omitempty"`      // the steps after those, not compressed

	host *hostSummary
}

// Steps returns the table into which Stretch points.
func (t *Trail) Steps() []Step { return t.host.Steps }

// StretchID is the same for those of a trail's stretches that have the same steps.
func (t *Trail) StretchID(n int) int {
	if n < len(t.Stretches) {
		return int(t.Stretches[n])
	}
	return -1
}

// Stretch returns the steps from round n*StretchRounds on, as places in Steps. It is short where the stored form is damaged.
func (t *Trail) Stretch(n int) (steps []uint32) {
	coded := t.Tail
	if n < len(t.Stretches) {
		coded, _ = cdc.Decompress(nil, t.host.Stretches[t.Stretches[n]], StretchRounds*binary.MaxVarintLen32)
	}
	for len(coded) > 0 && len(steps) < StretchRounds {
		step, size := binary.Uvarint(coded)
		if size <= 0 || step >= uint64(len(t.host.Steps)) {
			break
		}
		steps = append(steps, uint32(step))
		coded = coded[size:]
	}
	return steps
}

// UseKind says what a Use counts.
type UseKind uint8

// The kinds of use. Stored sessions hold these numbers.
const (
	Called     UseKind = iota // calls that are no sends or receives
	Sent                      // sends to one peer
	Received                  // receives and probes, as they were posted for one peer
	Failed                    // calls that returned an error
	Unstarted                 // a persistent request that was made, and never started
	Unfreed                   // the communicators from one site that are still there
	Overlapped                // collectives begun while another thread was in one on the same communicator
)

// Use is what one rank has done at one site. Comm, Tag and Error are those of the latest time.
type Use struct {
	Kind UseKind        `json:"kind"`
	Call mpi.Call       `json:"call"` // as the program wrote it
	Site journal.SiteID `json:"site"`
	Comm journal.CommID `json:"comm,omitempty"`
	Peer int32          `json:"peer"`
	Tag  int32          `json:"tag,omitempty"`
	// OtherTags is true if the tag has not always been the same.
	OtherTags bool           `json:"other_tags,omitempty"`
	Error     mpi.ErrorClass `json:"error,omitempty"`
	// Beside is the site of the other thread, where two Overlapped.
	Beside journal.SiteID `json:"beside,omitempty"`

	Count int64 `json:"count"`
	// First and Last are numbers of operations.
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
}

// Shape returns the latest call.
func (u *Use) Shape() journal.Shape {
	return journal.Shape{Call: u.Call, Site: u.Site, Comm: u.Comm, Peer: u.Peer, Tag: u.Tag}
}

// Summary is all that the agents have summed up of a job. It is empty for a job of format 1.
type Summary struct {
	// Trails has one for each set of ranks that have taken the same steps. The trails of a communicator that was freed long ago are gone.
	Trails   map[journal.CommID][]*Trail
	Balances map[int][]Balance // by rank
	Uses     map[int][]Use     // by rank, in the order of their first calls
	Loops    map[int]*Loop     // of the ranks that are in one
}
