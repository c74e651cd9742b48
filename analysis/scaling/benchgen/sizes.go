package benchgen

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"unhang/analysis/scaling/trace"
	"unhang/internal/mpi"
	"unhang/internal/wording"
)

// sizes is what the program needs to know about all ranks together.
type sizes struct {
	largest, buffered int64 // bytes
	negligible        map[*trace.Node]bool
}

func measure(t *trace.Trace) (sizes, error) {
	const overhead, mostBuffered = 256, 1 << 30
	s, spent := sizes{largest: 1, negligible: map[*trace.Node]bool{}}, map[*trace.Node]float64{}
	mayOverflow := map[int32]bool{} // by communicator
	for rank := range t.Ranks {
		var buffered int64
		for step := range trace.Steps(t.Program(rank)) {
			if step.Has(trace.Loop) {
				continue
			}
			spent[step.Node] = max(spent[step.Node], step.Before.Mean()*float64(step.Runs))
			if step.Call.Kind() >= mpi.OneSided || step.Call.Kind() == mpi.Collective && collectives[blockingName(step.Call)] == "" {
				continue
			}
			_, sent := step.Values[trace.Bytes].Bounds(step.Runs)
			_, room := step.Values[trace.Room].Bounds(step.Runs)
			bytes := max(sent, room)
			if step.Call.Is(mpi.Buffered) {
				// Beyond a gigabyte, messages are trusted to leave the buffer in time. Each must still fit.
				all := min(mostBuffered, buffered+min(step.Runs, mostBuffered)*min(bytes+overhead, mostBuffered))
				buffered = max(buffered, all, min(bytes+overhead, math.MaxInt32))
			}
			peers := int64(len(t.Comms[step.Comm].PeersOf(rank)))
			if bytes > math.MaxInt32 || step.Call.SizeIsTotal() && bufferFor(step.Call, bytes, peers) > math.MaxInt32 {
				return s, errBeyondInt(step.Name(), bytes)
			}
			if step.Call.Is(mpi.OwnSize) && step.Runs > trace.MostListed/max(1, peers) {
				return s, fmt.Errorf("%s is called too often to list the sizes of all its blocks; record a shorter run", step.Name())
			}
			s.largest = max(s.largest, bufferFor(step.Call, bytes, peers))
			if isLaidOut(&step.Signature) && !step.Call.SizeIsTotal() && bytes*peers > math.MaxInt32 {
				mayOverflow[step.Comm] = true
			}
		}
		s.buffered = max(s.buffered, buffered)
	}
	for _, place := range slices.Sorted(maps.Keys(mayOverflow)) {
		if err := checkGathers(t, place); err != nil {
			return s, err
		}
	}
	nodes := slices.Collect(trace.Walk(t.Nodes))
	slices.SortStableFunc(nodes, func(a, b *trace.Node) int { return cmp.Compare(spent[a], spent[b]) })
	allowance := float64(t.Duration.Microseconds()) / 500
	for _, node := range nodes {
		allowance -= spent[node]
		s.negligible[node] = allowance >= 0
	}
	return s, nil
}

func errBeyondInt(call string, bytes int64) error {
	return fmt.Errorf("%s moves %s at once, and the generated program counts bytes in an int; record a smaller problem", call, wording.Size(bytes))
}

// checkGathers refuses an MPI_Gatherv or MPI_Allgatherv on these communicators whose blocks add up to more than its displacements can hold.
func checkGathers(t *trace.Trace, place int32) error {
	for _, group := range t.Comms[place].Groups {
		totals := map[int]int64{} // by the number of the call
		names := map[int]string{} // of those that are too large
		for _, rank := range group.Members {
			number := 0
			for call := range t.Calls(max(0, int(rank))) {
				if call.Comm != place || !isLaidOut(&call.Signature) || call.Call.SizeIsTotal() {
					continue
				}
				totals[number] += call.Is[trace.Bytes]
				if totals[number] > math.MaxInt32 {
					names[number] = call.Name()
				}
				number++
			}
		}
		if len(names) > 0 {
			first := slices.Min(slices.Collect(maps.Keys(names)))
			return errBeyondInt(names[first], totals[first])
		}
	}
	return nil
}

// bufferFor returns the bytes that a buffer needs for a call of that size among so many peers.
func bufferFor(call mpi.Call, bytes, peers int64) int64 {
	switch {
	case call.SizeIsTotal():
		return bytes + peers // each peer's share is rounded up
	case call.Is(mpi.OwnSize):
		return min(bytes*peers, math.MaxInt32) // checkGathers refuses more
	case call.HasBlocks():
		return bytes * peers
	}
	return bytes
}
