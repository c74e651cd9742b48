// Package simulate plays a trace through on one machine, with a network that takes no time.
package simulate

import (
	"slices"
	"strings"
	"time"

	"unhang/analysis/scaling/trace"
	"unhang/internal/mpi"
	"unhang/internal/rankset"
)

// Affordable reports whether simulating each trace takes no more than some seconds and about a gigabyte.
func Affordable(traces ...*trace.Trace) bool {
	const mostOperations, mostSteps = 50_000_000, 1_500_000
	return !slices.ContainsFunc(traces, func(t *trace.Trace) bool {
		steps := 0
		for node := range trace.Walk(t.Nodes) {
			steps += node.Ranks.Len()
		}
		if steps > mostSteps {
			return true
		}
		_, operations := t.Operations()
		return operations > mostOperations
	})
}

// Rules choose among the things that MPI is free to do.
type Rules struct {
	// Unbuffered makes each standard send wait for its receive, and each collective for all its ranks.
	Unbuffered bool
	// OpenWildcards gives a wildcard the first message that fits, whichever it got in the record.
	OpenWildcards bool
	// Backwards lets the highest ranks go first.
	Backwards bool
}

// Result is how a simulation ended.
type Result struct {
	Time    time.Duration
	Slowest int // the rank that took that long
	Blocked []Blocked
	// Unreceived counts the messages that no receive took, and Truncated those that did not fit.
	Unreceived, Truncated int
	Offender              string // a call that sent one of those
}

// Blocked is the ranks that wait for ever in one call.
type Blocked struct {
	Call  string
	Ranks []int
}

// Where says which ranks are blocked in which calls.
func (r Result) Where() string {
	const most = 4
	var parts []string
	for _, blocked := range r.Blocked[:min(most, len(r.Blocked))] {
		parts = append(parts, rankset.Of(blocked.Ranks...).Phrase()+" in "+blocked.Call)
	}
	if len(r.Blocked) > most {
		parts = append(parts, "and more")
	}
	return strings.Join(parts, "; ")
}

type simulation struct {
	Rules
	Result
	trace  *trace.Trace
	ranks  []rank
	ready  []*rank
	rounds map[roundKey]*round
}

type rank struct {
	number  int
	reader  *trace.Reader
	step    *trace.Step // the latest, and nil at the end
	clock   float64     // microseconds
	missing int         // operations that it waits for
	open    []*operation
	entered map[int32]int64 // collectives, by communicator
	mailbox
}

type operation struct {
	done   bool
	at     float64
	waiter *rank
}

// Run simulates a trace until no rank can go on.
func Run(t *trace.Trace, rules Rules) Result {
	const turn = 64 // calls, so that no sender gets far ahead
	s := &simulation{Rules: rules, trace: t, ranks: make([]rank, t.Ranks), rounds: map[roundKey]*round{}}
	for number := range s.ranks {
		s.ranks[number] = rank{number: number, reader: t.Read(number), entered: map[int32]int64{}, mailbox: newMailbox()}
		s.ready = append(s.ready, &s.ranks[number])
	}
	if rules.Backwards {
		slices.Reverse(s.ready)
	}
	for ; len(s.ready) > 0; s.ready = s.ready[1:] {
		r := s.ready[0]
		for range turn {
			call := r.reader.Next()
			if r.step = nil; call == nil {
				break
			}
			r.step, r.clock = call.Step, r.clock+call.Gap
			if s.call(r, call); r.missing > 0 {
				break
			}
		}
		if r.step != nil && r.missing == 0 {
			s.ready = append(s.ready, r)
		}
	}
	s.sumUp()
	return s.Result
}

func (s *simulation) sumUp() {
	for number := range s.ranks {
		r := &s.ranks[number]
		if took := time.Duration(r.clock * float64(time.Microsecond)); took > s.Time {
			s.Time, s.Slowest = took, number
		}
		for _, messages := range r.unexpected {
			if s.Unreceived += len(messages); s.Offender == "" || messages[0].step.Name() < s.Offender {
				s.Offender = messages[0].step.Name()
			}
		}
		if r.missing == 0 {
			continue
		}
		name := r.step.Name()
		at := slices.IndexFunc(s.Blocked, func(b Blocked) bool { return b.Call == name })
		if at < 0 {
			at, s.Blocked = len(s.Blocked), append(s.Blocked, Blocked{Call: name})
		}
		s.Blocked[at].Ranks = append(s.Blocked[at].Ranks, number)
	}
}

func (s *simulation) call(r *rank, call *trace.Call) {
	for _, which := range call.Which {
		if which < 0 || which >= int64(len(r.open)) || !call.Closes() {
			continue
		}
		if call.Waits() {
			r.await(r.open[which])
		}
		r.open = trace.Take(r.open, int(which))
	}
	begun := &operation{done: true}
	switch kind := call.Call.Kind(); {
	case call.Has(trace.Refused | trace.Failed | trace.Cancelled):
	case call.Exchanges():
		send := s.send(r, call)
		begun = s.receive(r, call)
		r.await(send)
	case kind == mpi.Send:
		begun = s.send(r, call)
	case kind == mpi.Receive || kind == mpi.Probe || kind == mpi.MatchedProbe:
		begun = s.receive(r, call)
	case kind == mpi.Collective:
		begun = s.collective(r, call)
	case kind >= mpi.OneSided:
		r.clock += call.Inside
	}
	if call.Opens() {
		r.open = append(r.open, begun)
	}
	if !call.Call.Is(mpi.Nonblocking) {
		r.await(begun)
	}
}

func (r *rank) await(o *operation) {
	if o.done {
		r.clock = max(r.clock, o.at)
	} else {
		o.waiter = r
		r.missing++
	}
}

func (s *simulation) complete(o *operation, at float64) {
	if o.done {
		return
	}
	o.done, o.at = true, at
	if r := o.waiter; r != nil {
		r.clock = max(r.clock, at)
		if r.missing--; r.missing == 0 {
			s.ready = append(s.ready, r)
		}
	}
}
