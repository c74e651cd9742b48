package tracetest

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"unhang/analysis/scaling/trace"
	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/session"
)

// Reporter is a test or a property.
type Reporter interface {
	Helper()
	Fatalf(format string, arguments ...any)
}

// CheckLossless compares an expanded trace with the job's history, which is read by other code:
// each operation's call, site, communicator, peer, tag and size, what it matched, and the order of completions.
func CheckLossless(t Reporter, job *session.Job, compressed *trace.Trace) {
	t.Helper()
	history, err := job.History()
	if err != nil {
		t.Fatalf("%v", err)
	}
	for rank := range job.Ranks {
		operations, completions := expand(compressed, rank)
		wantOperations, wantCompletions := recorded(history, rank)
		compare(t, fmt.Sprint("operation of rank ", rank), operations, wantOperations)
		compare(t, fmt.Sprint("completion of rank ", rank), completions, wantCompletions)
	}
	moment, err := job.Moment()
	if err != nil {
		t.Fatalf("%v", err)
	}
	var want trace.Counts
	for _, rank := range moment.State.Ranks {
		want = trace.Counts{Calls: want.Calls + rank.Calls, Receives: want.Receives + rank.Receives, Messages: want.Messages + rank.Messages, BytesSent: want.BytesSent + rank.BytesSent}
	}
	if got := compressed.Count(nil); got != want {
		t.Fatalf("the trace counts %+v, and the session %+v", got, want)
	}
}

func compare[Item comparable](t Reporter, what string, got, want []Item) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("%s number %d is\n%+v, want\n%+v", what, i+1, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%s: %d in all, want %d", what, len(got), len(want))
	}
}

type operation struct {
	Call                       mpi.Call
	Site, Peers                string
	Peer, Tag, Bytes, Received int64
	Wildcard                   bool
}

func takes(call mpi.Call) bool {
	return call.Kind() >= mpi.Receive && call.Kind() <= mpi.MatchedReceive
}

func addresses(call mpi.Call) bool {
	return call.Kind() == mpi.Send || takes(call) || call.Kind() >= mpi.Collective
}

func recorded(h *session.History, rank int) (operations []operation, completions []int) {
	r := &h.Ranks[rank]
	for _, o := range r.Operations {
		posted, next := o.Posted, operation{Call: o.Posted.Call, Site: h.Sites[o.Posted.Site].String()}
		if addresses(posted.Call) {
			comm := cmp.Or(h.Comms[posted.Comm], h.Comms[journal.World])
			next.Peers, next.Wildcard = fmt.Sprint(comm.PeersOf(int32(rank))), posted.Has(journal.Wildcard)
			next.Peer, next.Tag, next.Bytes = int64(posted.Peer), int64(posted.Tag), posted.Bytes
		}
		if takes(posted.Call) && o.Result != nil && !o.Result.Has(journal.Failed|journal.Cancelled|journal.Idle) {
			next.Peer, next.Tag, next.Received = int64(o.Result.Peer), int64(o.Result.Tag), o.Result.Bytes
		}
		operations = append(operations, next)
	}
	for _, mark := range r.Timeline {
		if o := r.Operations[mark.Index()]; mark.Completes() && o.Posted.Call.Is(mpi.Nonblocking) && !o.Result.Has(journal.Idle) {
			completions = append(completions, int(mark.Index()))
		}
	}
	return operations, completions
}

func expand(t *trace.Trace, rank int) (operations []operation, completions []int) {
	var open []int
	var peersOf []string
	for _, family := range t.Comms {
		peersOf = append(peersOf, fmt.Sprint(family.PeersOf(rank)))
	}
	for call := range t.Calls(rank) {
		if call.Has(trace.Polling) {
			continue
		}
		for _, which := range call.Which {
			if call.Waits() && !call.Has(trace.Stuck) {
				completions = append(completions, open[which])
			}
			if call.Closes() {
				open = slices.Delete(open, int(which), int(which)+1)
			}
		}
		if call.Opens() {
			open = append(open, len(operations))
		}
		bare, peers := operation{Call: call.Call, Site: call.Site}, peersOf[call.Comm]
		out := operation{call.Call, call.Site, peers, call.Is[trace.Peer], call.Is[trace.Tag], call.Is[trace.Bytes], 0, false}
		in := operation{call.Call, call.Site, peers, call.Is[trace.Source], call.Is[trace.SourceTag], call.Is[trace.Room], call.Is[trace.Received], call.Has(trace.AnySource | trace.AnyTag)}
		switch {
		case call.Exchanges():
			out.Call, in.Call = mpi.Named("Send"), mpi.Named("Recv")
			operations = append(operations, bare, out, in)
		case takes(call.Call):
			operations = append(operations, in)
		case addresses(call.Call):
			operations = append(operations, out)
		default:
			operations = append(operations, bare)
		}
	}
	return operations, completions
}

// CheckSameCalls compares two traces call for call, but for sites.
func CheckSameCalls(t testing.TB, got, want *trace.Trace) {
	t.Helper()
	if got.Ranks != want.Ranks {
		t.Fatalf("%d ranks, want %d", got.Ranks, want.Ranks)
	}
	for rank := range want.Ranks {
		var operations [2][]operation
		var completions [2][]int
		for i, each := range []*trace.Trace{got, want} {
			operations[i], completions[i] = expand(each, rank)
			for k := range operations[i] {
				operations[i][k].Site = ""
			}
		}
		compare(t, fmt.Sprint("operation of rank ", rank), operations[0], operations[1])
		compare(t, fmt.Sprint("completion of rank ", rank), completions[0], completions[1])
	}
}
