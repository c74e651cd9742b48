package journal

import (
	"cmp"
	"slices"
	"time"

	"unhang/internal/mpi"
)

// State is all that a job's journal implies at one moment. Its size does not grow with the job's length.
type State struct {
	Ranks []RankState `json:"ranks"`
	// Numbers says whose the Ranks are, in a state that is one host's part of a job. In a whole one it is nil.
	Numbers []int `json:"numbers,omitempty"`
	// Forgetful is true once the channels between hosts were too many to count. Channels is then incomplete.
	Forgetful bool `json:"forgetful,omitempty"`
	// Channels lists those on which the messages sent and taken differ in number.
	Channels    []Backlog `json:"channels,omitempty"`
	Collectives []Series  `json:"collectives,omitempty"`
}

// Number returns the rank whose state is Ranks[i].
func (s *State) Number(i int) int {
	if s.Numbers == nil {
		return i
	}
	return s.Numbers[i]
}

// Counts are a rank's totals.
type Counts struct {
	Calls      uint64 `json:"calls"` // without failed polls
	Operations uint64 `json:"operations"`
	Receives   uint64 `json:"receives"`
	Messages   uint64 `json:"messages"` // sent
	BytesSent  uint64 `json:"bytes_sent"`
	Progress   uint64 `json:"progress"` // events that the watchdog counts
}

// RankState is one rank's part of a State. Its events are those that began the operations.
type RankState struct {
	Counts
	Threads []Activity `json:"threads,omitempty"`
	// Pending has the operations that have not completed, oldest first. A receive
	// that has its message is flagged Takes, and shows that message's peer, tag and size.
	Pending []Event `json:"pending,omitempty"`
	Recent  []Event `json:"recent,omitempty"` // the last calls, oldest first
	Locks   []Event `json:"locks,omitempty"`  // held on windows
	// Finalized is true once MPI_Finalize has returned.
	Finalized bool      `json:"finalized,omitempty"`
	Forgotten Forgotten `json:"forgotten,omitzero"`
}

// Activity is what a thread is doing in MPI. A thread that is doing nothing there has none.
type Activity struct {
	Thread uint32 `json:"thread,omitempty"`
	// Inside has the call that has not returned; several if MPI called back into the program.
	Inside []Event `json:"inside,omitempty"`
	// Reports come from the rank, once it has waited for a while. The journal does not keep them.
	Reports []Report `json:"reports,omitempty"`
	// PolledAt is when a poll was last seen to fail.
	PolledAt time.Duration `json:"polled_at,omitempty"`
}

// Report names the operations that a waiting call, or a poll that keeps failing, still lacks.
type Report struct {
	Event
	Awaits []uint64 `json:"awaits,omitempty"`
}

// Wait is a call that a thread is in or keeps repeating, and what would end it.
type Wait struct {
	Event
	// Polling is true for a call that keeps failing. Any of a thread's polls may end its loop.
	Polling bool
	// For has the operations in question: any one of them for a call of kind WaitsForAny, else all.
	// A probe that is being polled stands for itself. It is empty where they are not known.
	For []Event
	// Unknown is true if it also holds a request that the journal does not have.
	Unknown bool
}

// Find returns the pending operation with this number.
func (r *RankState) Find(operation uint64) (Event, bool) {
	i, found := slices.BinarySearchFunc(r.Pending, operation, func(e Event, n uint64) int { return cmp.Compare(e.Operation, n) })
	if !found {
		return Event{}, false
	}
	return r.Pending[i], true
}

// Waits returns what one of the rank's threads waits for: one call, or its polls.
func (r *RankState) Waits(thread Activity) []Wait {
	if len(thread.Inside) > 0 {
		call := thread.Inside[len(thread.Inside)-1]
		unknown := slices.ContainsFunc(thread.Reports, func(report Report) bool { return report.Has(UnknownRequest) })
		awaited := r.awaitedBy(call, thread)
		unknown = unknown || call.Call.Kind() == mpi.WaitsForAny && slices.ContainsFunc(awaited, r.mayHaveForgotten)
		return []Wait{{Event: call, For: r.findAll(awaited), Unknown: unknown}}
	}
	var waits []Wait
	for _, report := range thread.Reports {
		wait := Wait{Event: report.Event, Polling: true, For: r.findAll(report.Awaits), Unknown: report.Has(UnknownRequest)}
		if kind := report.Call.Kind(); kind == mpi.Probe || kind == mpi.MatchedProbe {
			wait.For = []Event{report.Event}
		}
		waits = append(waits, wait)
	}
	return waits
}

func (r *RankState) mayHaveForgotten(operation uint64) bool {
	_, found := r.Find(operation)
	return !found && operation <= r.Forgotten.UpTo
}

func (r *RankState) awaitedBy(call Event, thread Activity) []uint64 {
	switch kind := call.Call.Kind(); {
	case kind == mpi.WaitsForAny && len(thread.Reports) > 0:
		return slices.MaxFunc(thread.Reports, func(a, b Report) int { return len(a.Awaits) - len(b.Awaits) }).Awaits
	case len(thread.Reports) > 1 && kind == mpi.WaitsForAll:
		return thread.Reports[len(thread.Reports)-2].Awaits // the latest may be incomplete
	case len(thread.Reports) > 0:
		return thread.Reports[len(thread.Reports)-1].Awaits
	case kind == mpi.WaitsForAll:
		return []uint64{call.About()}
	case kind == mpi.Compound && !call.Call.Is(mpi.Nonblocking):
		// An exchange posts its send, makes its receive, and only then waits for the send.
		for _, operation := range slices.Backward(r.Pending) {
			if operation.Thread == call.Thread && operation.Operation > call.Operation {
				return []uint64{operation.Operation}
			}
		}
	}
	return []uint64{call.Operation}
}

func (r *RankState) findAll(operations []uint64) []Event {
	var found []Event
	for _, operation := range operations {
		if event, ok := r.Find(operation); ok {
			found = append(found, event)
		}
	}
	return found
}

// Channel is what MPI keeps messages in order within.
type Channel struct {
	Comm CommID `json:"comm"`
	From int32  `json:"from"`
	To   int32  `json:"to"`
	Tag  int32  `json:"tag"`
}

// Backlog counts a channel's messages that were sent and that no receive is known to have taken.
type Backlog struct {
	Channel
	// Count is negative if the receiver's journal reaches further than the sender's.
	Count int64 `json:"count"`
	Last  Event `json:"last"` // the latest send
}

// Series is the sequence of collectives on one communicator, window or file.
type Series struct {
	Comm    CommID           `json:"comm"`
	Entered map[int32]uint64 `json:"entered"` // how many each world rank has entered
	// Failed counts, by world rank, those that returned an error and may or may not have taken part.
	Failed map[int32]uint64 `json:"failed,omitempty"`
	// Agreed is the latest that all members entered alike, if its Number is not 0.
	Agreed Round `json:"agreed"`
	// Disagreements has the first and the latest few that all members entered, but not alike.
	Disagreements []Disagreement `json:"disagreements,omitempty"`
	// Open has those that some member has not entered, oldest first; a State keeps the first few.
	Open   []Round `json:"open,omitempty"`
	Closed uint64  `json:"closed"` // how many all members have entered
	Freed  int     `json:"freed,omitempty"`
}

// Disagreement is a round whose entries differ, and the last one before it whose entries did not.
type Disagreement struct {
	Round  Round `json:"round"`
	Agreed Round `json:"agreed"`
}

// Round is the n-th collective of a series, from 1.
type Round struct {
	Number  uint64  `json:"number"`
	Entries []Entry `json:"entries,omitempty"`
}

// Entry is the ranks that entered a round with one call, root and size, from one site.
type Entry struct {
	Shape
	Ranks Group `json:"ranks"`
}

// Agrees reports whether all entries so far can match each other. Between two groups, roots are named differently.
func (r Round) Agrees(inter bool) bool {
	for _, entry := range r.Entries {
		first := r.Entries[0]
		if entry.Call != first.Call || !inter && (entry.Peer != first.Peer || entry.Call.Is(mpi.SameSize) && entry.Bytes != first.Bytes) {
			return false
		}
	}
	return true
}

// Comm describes a communicator, window or file.
type Comm struct {
	ID     CommID   `json:"id"`
	Parent CommID   `json:"parent,omitempty"`
	MadeBy mpi.Call `json:"made_by"`
	Site   SiteID   `json:"site,omitempty"`
	File   string   `json:"file,omitempty"`
	// Members are world ranks, in the communicator's order. Remote is the other group of an intercommunicator.
	Members Group `json:"members,omitempty"`
	Remote  Group `json:"remote,omitempty"`
}

// PeersOf returns the ranks that a member can address.
func (c *Comm) PeersOf(rank int32) []int32 {
	if len(c.Remote) > 0 && slices.Contains(c.Members, rank) {
		return c.Remote
	}
	return c.Members
}

// All returns the ranks of both groups.
func (c *Comm) All() []int32 { return slices.Concat(c.Members, c.Remote) }
