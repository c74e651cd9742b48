package export

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"time"

	"unhang/internal/journal"
	"unhang/internal/plain"
	"unhang/session"
)

// Perfetto streams a job's calls in Chrome's trace-event format, with an arrow for each message.
func Perfetto(w io.Writer, job *session.Job) error {
	history, err := job.History()
	if err != nil {
		return err
	}
	start, err := job.Start()
	if err != nil {
		return err
	}
	moment, err := job.Moment()
	if err != nil {
		return err
	}
	t := &trace{out: bufio.NewWriter(w), history: history, labels: map[session.Shape]string{}, inFlight: map[session.Ref]time.Duration{}}
	fmt.Fprintf(t.out, `{"displayTimeUnit":"ns","traceEvents":[`+"\n"+`{"ph":"M","name":"process_name","pid":1,"args":{"name":"MPI job %d"}}`, job.Number)
	for rank, state := range start.Ranks {
		next, stop := iter.Pull2(job.Events(rank))
		defer stop()
		t.addRank(state, next)
	}
	if err := t.play(); err != nil {
		return err
	}
	end := moment.Time
	for _, r := range t.ranks {
		end = max(end, r.now+time.Microsecond)
	}
	for _, r := range t.ranks {
		t.finish(r, &moment.State.Ranks[r.number], end)
	}
	fmt.Fprintln(t.out, "\n]}")
	return t.out.Flush()
}

type trace struct {
	out      *bufio.Writer
	history  *session.History
	ranks    []*tracedRank
	tracks   int
	labels   map[session.Shape]string
	inFlight map[session.Ref]time.Duration // when each arrow that has not ended began
}

type tracedRank struct {
	number     int32
	next       func() (session.Event, error, bool)
	event      session.Event
	awaits     session.Ref // the send that event must wait for, or None
	now        time.Duration
	operations int32
	receives   uint64
	threads    map[uint32]*track
}

type track struct {
	id     int
	inside []session.Event
}

func (t *trace) addRank(start session.RankState, next func() (session.Event, error, bool)) {
	r := &tracedRank{
		number: int32(len(t.ranks)), next: next, awaits: session.None,
		operations: int32(len(start.Pending)), receives: start.Receives, threads: map[uint32]*track{},
	}
	t.ranks = append(t.ranks, r)
	t.trackOf(r, 0)
	for _, thread := range start.Threads {
		t.trackOf(r, thread.Thread).inside = slices.Clone(thread.Inside)
	}
}

func (t *trace) trackOf(r *tracedRank, thread uint32) *track {
	if r.threads[thread] == nil {
		name := fmt.Sprint("rank ", r.number)
		if thread != 0 {
			name += fmt.Sprint(", thread ", len(r.threads))
		}
		t.tracks++
		r.threads[thread] = &track{id: t.tracks}
		t.emit(`"ph":"M","name":"thread_name","tid":%d,"args":{"name":%q}`, t.tracks, name)
		t.emit(`"ph":"M","name":"thread_sort_index","tid":%d,"args":{"sort_index":%d}`, t.tracks, r.number)
	}
	return r.threads[thread]
}

// play writes each send before its receive. The journal's times are too coarse to
// order the two, and viewers drop an arrow that does not point forwards.
func (t *trace) play() error {
	ready := slices.Clone(t.ranks)
	for len(ready) > 0 {
		r := ready[0]
		for ready = ready[1:]; ; {
			if more, err := t.load(r); err != nil {
				return err
			} else if !more {
				break
			}
			if receiver := t.write(r); receiver != nil {
				ready = append(ready, receiver)
			}
		}
		if len(ready) == 0 {
			ready = t.releaseOne()
		}
	}
	return nil
}

// releaseOne gives up an arrow whose send can never be written first, as in a journal with gaps.
func (t *trace) releaseOne() []*tracedRank {
	for _, r := range t.ranks {
		if r.awaits != session.None {
			t.inFlight[r.awaits] = r.now
			return []*tracedRank{r}
		}
	}
	return nil
}

// load reports whether the rank has an event that can be written now.
func (t *trace) load(r *tracedRank) (bool, error) {
	if r.awaits == session.None {
		event, err, more := r.next()
		if err != nil || !more {
			return false, err
		}
		if r.event = event; event.Receives() {
			if r.receives++; t.history.Ranks[r.number].Has(r.receives) {
				r.awaits = t.history.Receive(int(r.number), r.receives).Send
			}
		}
	}
	_, sent := t.inFlight[r.awaits]
	return sent || r.awaits == session.None, nil
}

// write returns the rank that was waiting for this event, if any.
func (t *trace) write(r *tracedRank) (released *tracedRank) {
	event, track := r.event, t.trackOf(r, r.event.Thread)
	r.now = max(r.now, event.Time)
	if event.Kind == journal.Enter {
		event.Time = r.tick()
		track.inside = append(track.inside, event)
	}
	if event.Begins() {
		released = t.beginArrow(r, track, session.Ref{Rank: r.number, Index: r.operations})
		r.operations++
	}
	if send := r.awaits; send != session.None {
		r.now, r.awaits = max(r.now, t.inFlight[send]), session.None
		delete(t.inFlight, send)
		t.arrow(`"ph":"f","bp":"e"`, track, send, r.tick())
	}
	if last := len(track.inside) - 1; event.Has(journal.Returns) && last >= 0 {
		t.slice(track, track.inside[last], r.tick(), "")
		track.inside = track.inside[:last]
	}
	return released
}

// tick keeps a rank's times apart by a nanosecond, so that each end of an arrow lies within exactly its own call.
func (r *tracedRank) tick() time.Duration {
	r.now++
	return r.now
}

func (t *trace) beginArrow(r *tracedRank, track *track, ref session.Ref) (released *tracedRank) {
	send := t.history.At(ref)
	if !send.Sends() || send.Partner == session.None {
		return nil
	}
	if result := t.history.At(send.Partner).Result; result == nil || !result.Receives() {
		return nil
	}
	t.inFlight[ref] = r.tick()
	t.arrow(`"ph":"s"`, track, ref, r.now)
	if receiver := t.ranks[send.Partner.Rank]; receiver.awaits == ref {
		return receiver
	}
	return nil
}

// finish draws what the rank was still waiting in, up to the job's end.
func (t *trace) finish(r *tracedRank, state *session.RankState, end time.Duration) {
	for _, thread := range state.Threads {
		if waits := state.Waits(thread); len(waits) > 0 && waits[0].Polling {
			poll := waits[0].Event
			poll.Time = min(max(poll.Time, r.now+1), end)
			t.slice(t.trackOf(r, thread.Thread), poll, end, "kept failing")
		}
	}
	for _, thread := range slices.Sorted(maps.Keys(r.threads)) {
		for _, call := range r.threads[thread].inside {
			t.slice(r.threads[thread], call, end, "never returned")
		}
	}
}

func (t *trace) slice(track *track, call session.Event, end time.Duration, fate string) {
	name, category := call.Call.String(), "call"
	if fate != "" {
		name, category = name+" ("+fate+")", "unfinished"
	}
	t.emit(`"ph":"X","cat":%q,"name":%q,"tid":%d,"ts":%.3f,"dur":%.3f,"args":%s`,
		category, name, track.id, microseconds(call.Time), microseconds(end-call.Time), t.label(call.Shape))
}

func (t *trace) arrow(phase string, track *track, send session.Ref, at time.Duration) {
	id := int64(send.Index)*int64(len(t.ranks)) + int64(send.Rank)
	t.emit(`%s,"cat":"message","name":"message","id":%d,"tid":%d,"ts":%.3f`, phase, id, track.id, microseconds(at))
}

func (t *trace) label(shape session.Shape) string {
	const mostLabels = 1 << 16
	label, found := t.labels[shape]
	if !found {
		// Strings always marshal.
		text, _ := json.Marshal(map[string]string{"call": plain.Text(t.history.Describe(shape)), "site": plain.Text(t.history.Sites[shape.Site].String())})
		if label = string(text); len(t.labels) == mostLabels {
			clear(t.labels)
		}
		t.labels[shape] = label
	}
	return label
}

func (t *trace) emit(fields string, arguments ...any) {
	fmt.Fprint(t.out, ",\n"+`{"pid":1,`)
	fmt.Fprintf(t.out, fields, arguments...)
	fmt.Fprint(t.out, "}")
}

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
