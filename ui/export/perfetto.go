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

	"unhang/internal/history"
	"unhang/internal/journal"
	"unhang/internal/plain"
	"unhang/internal/store"
	"unhang/session"
)

// Perfetto streams a job's calls in Chrome's trace-event format, with an arrow for each message.
func Perfetto(w io.Writer, job *session.Job) error {
	if err := job.HasJournal(); err != nil {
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
	t := &trace{out: bufio.NewWriter(w), labels: map[session.Shape]string{}, inFlight: map[message]arrowStart{}}
	fmt.Fprintf(t.out, `{"displayTimeUnit":"ns","traceEvents":[`+"\n"+`{"ph":"M","name":"process_name","pid":1,"args":{"name":"MPI job %d"}}`, job.Number)
	for rank, state := range start.Ranks {
		next, stop := iter.Pull2(job.Events(rank))
		defer stop()
		t.addRank(state, next)
	}
	for window, err := range store.JobOf(job).Windows(history.Limits{}) {
		if err != nil {
			return err
		}
		if err := t.play(window); err != nil {
			return err
		}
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
	window   *history.Window
	ranks    []*tracedRank
	tracks   int
	labels   map[session.Shape]string
	inFlight map[message]arrowStart
	doubts   bool // the trace has said that its arrows may be wrong
}

// message names a send by its rank and its operation's number. The zero value is none.
type message struct {
	sender    int32
	operation uint64
}

// arrowStart is written only once its receive is known, since a message that is never received has no arrow.
type arrowStart struct {
	track     *track
	time      time.Duration
	isWritten bool
}

type tracedRank struct {
	number    int32
	next      func() (session.Event, error, bool)
	event     session.Event
	isCounted bool    // event is among receives
	isLoaded  bool    // event has yet to be written
	awaits    message // the send that event must wait for
	now       time.Duration
	receives  uint64
	threads   map[uint32]*track

	lastOperation, lastReceive uint64 // of the window
}

type track struct {
	id     int
	inside []session.Event
}

func (t *trace) addRank(start session.RankState, next func() (session.Event, error, bool)) {
	r := &tracedRank{number: int32(len(t.ranks)), next: next, receives: start.Receives, lastOperation: start.Operations, threads: map[uint32]*track{}}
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
func (t *trace) play(w *history.Window) error {
	t.enter(w)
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
	return t.out.Flush()
}

func (t *trace) enter(w *history.Window) {
	t.window = w
	maps.DeleteFunc(t.inFlight, func(m message, _ arrowStart) bool { return w.Numbered(m.sender, m.operation) == session.None })
	for _, r := range t.ranks {
		_, r.lastReceive = w.OwnReceives(int(r.number))
		for _, mark := range w.Own(int(r.number)) {
			if !mark.Completes() {
				r.lastOperation = max(r.lastOperation, w.Number(session.Ref{Rank: r.number, Index: mark.Index()}))
			}
		}
	}
	if w.Doubtful && !t.doubts {
		t.doubts = true
		const warning = "More is in flight than unhang can follow: from here on, arrows may be missing or wrong"
		t.emit(`"ph":"i","s":"g","name":%q,"tid":1,"ts":%.3f`, warning, microseconds(t.ranks[0].now))
	}
}

// releaseOne gives up an arrow whose send can never be written first, as in a journal with gaps.
func (t *trace) releaseOne() []*tracedRank {
	for _, r := range t.ranks {
		if r.awaits != (message{}) {
			r.awaits = message{}
			return []*tracedRank{r}
		}
	}
	return nil
}

// load reports whether the rank has an event that can be written now.
func (t *trace) load(r *tracedRank) (bool, error) {
	if !r.isLoaded {
		event, err, more := r.next()
		if err != nil || !more {
			return false, err
		}
		r.event, r.isLoaded = event, true
	}
	w, isReceive := t.window, r.event.Receives()
	if !w.Last && (r.event.Operation > r.lastOperation || isReceive && r.receives >= r.lastReceive && !r.isCounted) {
		return false, nil
	}
	if isReceive && !r.isCounted {
		r.receives++
		r.isCounted = true
		r.awaits = t.sendOf(r.number, r.receives)
	}
	_, sent := t.inFlight[r.awaits]
	return sent || r.awaits == message{}, nil
}

func (t *trace) sendOf(rank int32, receive uint64) message {
	if !t.window.Ranks[rank].Has(receive) {
		return message{}
	}
	send := t.window.Receive(int(rank), receive).Send
	if send == session.None {
		return message{}
	}
	return message{send.Rank, t.window.Number(send)}
}

// write returns the rank that was waiting for this event, if any.
func (t *trace) write(r *tracedRank) (released *tracedRank) {
	event, track := r.event, t.trackOf(r, r.event.Thread)
	r.isLoaded, r.isCounted = false, false
	r.now = max(r.now, event.Time)
	if event.Kind == journal.Enter {
		event.Time = r.tick()
		track.inside = append(track.inside, event)
	}
	if event.Sends() && event.Peer >= 0 {
		released = t.beginArrow(r, track)
	}
	if start, sent := t.inFlight[r.awaits]; sent {
		r.now = max(r.now, start.time)
		if !start.isWritten {
			t.arrow(`"ph":"s"`, start.track, r.awaits, start.time)
		}
		t.arrow(`"ph":"f","bp":"e"`, track, r.awaits, r.tick())
		delete(t.inFlight, r.awaits)
		r.awaits = message{}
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

func (t *trace) beginArrow(r *tracedRank, track *track) (released *tracedRank) {
	sent := message{r.number, r.event.Operation}
	start := arrowStart{track, r.tick(), t.isReceived(sent)}
	if start.isWritten {
		t.arrow(`"ph":"s"`, track, sent, start.time)
	}
	t.inFlight[sent] = start
	if receiver := t.ranks[r.event.Peer]; receiver.awaits == sent {
		return receiver
	}
	return nil
}

// isReceived is false if only a later window can tell.
func (t *trace) isReceived(m message) bool {
	w := t.window
	send := w.Numbered(m.sender, m.operation)
	if send == session.None || !w.Settled(send) || w.At(send).Partner == session.None {
		return false
	}
	result := w.At(w.At(send).Partner).Result
	return result != nil && result.Receives()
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
	name, category := call.Name().String(), "call"
	if fate != "" {
		name, category = name+" ("+fate+")", "unfinished"
	}
	t.emit(`"ph":"X","cat":%q,"name":%q,"tid":%d,"ts":%.3f,"dur":%.3f,"args":%s`,
		category, name, track.id, microseconds(call.Time), microseconds(end-call.Time), t.label(call.Shape))
}

func (t *trace) arrow(phase string, track *track, m message, at time.Duration) {
	id := (m.operation-1)*uint64(len(t.ranks)) + uint64(m.sender)
	t.emit(`%s,"cat":"message","name":"message","id":%d,"tid":%d,"ts":%.3f`, phase, id, track.id, microseconds(at))
}

func (t *trace) label(shape session.Shape) string {
	const mostLabels = 1 << 16
	label, found := t.labels[shape]
	if !found {
		site := t.window.Sites[shape.Site]
		fields := map[string]string{"call": plain.Text(t.window.Describe(shape)), "site": plain.Text(site.String())}
		if site.Library != "" {
			fields["library"] = plain.Text(site.Library)
		}
		text, _ := json.Marshal(fields) // strings always marshal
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
