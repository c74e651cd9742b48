package order

import (
	"maps"
	"slices"

	"unhang/cdc"
	"unhang/internal/chunk"
)

// CheckEvery is the distance, in a thread's calls, between the checks that a saved file keeps.
const CheckEvery = 1 << 16

// Writer collects the choices of one rank until they are flushed.
type Writer struct {
	threads map[uint32]*Thread
}

// Thread is one thread's part of a Writer.
type Thread struct {
	lanes          [lanes][]Choice
	flushedMatches uint64
	Check          Check
	checkedCalls   uint64
}

// Check sums up a thread's calls.
type Check struct {
	Calls uint64
	Hash  uint32
}

// With returns the check after a call whose fingerprint is given.
func (c Check) With(fingerprint uint32) Check {
	return Check{c.Calls + 1, (c.Hash<<5 | c.Hash>>27 ^ fingerprint) * 0x9e3779b1}
}

// Add takes in a call whose fingerprint is given.
func (c *Check) Add(fingerprint uint32) { *c = c.With(fingerprint) }

// Thread returns the part for a thread. It stays valid until Forget.
func (w *Writer) Thread(identity uint32) *Thread {
	if w.threads == nil {
		w.threads = map[uint32]*Thread{}
	}
	if w.threads[identity] == nil {
		w.threads[identity] = &Thread{}
	}
	return w.threads[identity]
}

// Len returns the number of threads.
func (w *Writer) Len() int { return len(w.threads) }

// Threads returns their identities.
func (w *Writer) Threads() []uint32 { return slices.Collect(maps.Keys(w.threads)) }

// Forget drops a thread that has ended, and whose choices are flushed.
func (w *Writer) Forget(identity uint32) { delete(w.threads, identity) }

// Add appends a choice to one of the lanes that the shim is fed.
func (t *Thread) Add(lane Lane, choice Choice) { t.lanes[lane] = append(t.lanes[lane], choice) }

// Called counts a call.
func (t *Thread) Called(fingerprint uint32) { t.Reached(t.Check.With(fingerprint)) }

// CallsToCheck returns how many calls Reached may take at once.
func (t *Thread) CallsToCheck() int { return CheckEvery - int(t.Check.Calls%CheckEvery) }

// Reached takes the check after some more calls.
func (t *Thread) Reached(check Check) {
	t.Check = check
	if check.Calls%CheckEvery == 0 && check.Calls != t.checkedCalls {
		t.addCheck()
	}
}

func (t *Thread) addCheck() {
	t.checkedCalls = t.Check.Calls
	t.Add(Checks, Choice{Value: int64(t.Check.Calls), A: int32(t.Check.Hash)})
}

// Matches returns how many entries of that lane the thread has had.
func (t *Thread) Matches() uint64 { return t.flushedMatches + uint64(len(t.lanes[Matches])) }

// Settle sets the outcome of the thread's n-th entry of Matches, from 1.
func (t *Thread) Settle(n uint64, source, tag int32) {
	if n <= t.flushedMatches {
		t.Add(Late, Choice{int64(n), source, tag})
	} else if i := n - t.flushedMatches - 1; i < uint64(len(t.lanes[Matches])) {
		t.lanes[Matches][i] = Choice{A: source, B: tag}
	}
}

// Encoder turns Writers into chunks. One serves any number of them.
type Encoder struct {
	coder   coder
	payload []byte
}

// Flush appends what the Writer has collected to dst, as chunks, and empties it.
func (e *Encoder) Flush(dst []byte, rank int, w *Writer) []byte {
	for identity, thread := range w.threads {
		if thread.checkedCalls != thread.Check.Calls {
			thread.addCheck()
		}
		thread.flushedMatches += uint64(len(thread.lanes[Matches]))
		// Checks come last, so that a file that is cut short never claims more calls than it has choices for.
		for lane, choices := range thread.lanes {
			dst = e.appendLane(dst, chunk.Key{Kind: uint32(lane), Rank: uint32(rank), Thread: identity}, choices, cdc.Fast)
			thread.lanes[lane] = choices[:0]
			if len(choices) == 0 {
				thread.lanes[lane] = nil
			}
		}
	}
	return dst
}

func (e *Encoder) appendLane(dst []byte, key chunk.Key, choices []Choice, effort cdc.Effort) []byte {
	for len(choices) > 0 {
		n := min(len(choices), cdc.MaxBlock)
		e.payload = e.coder.encode(e.payload[:0], Lane(key.Kind), choices[:n], effort)
		dst, choices = chunk.Append(dst, key, e.payload), choices[n:]
	}
	return dst
}

// Drop forgets what has been collected in some lanes. Replay does without it.
func (w *Writer) Drop(lanes ...Lane) {
	for _, thread := range w.threads {
		for _, lane := range lanes {
			thread.lanes[lane] = nil
		}
	}
}
