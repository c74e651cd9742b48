package variance

import (
	"cmp"

	"unhang/internal/history"
	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/store"
	"unhang/session"
)

// event is what becomes a vertex.
type event struct {
	origin
	operation uint64 // its number
	round     uint64 // of a collective, on its communicator
	send      sendName
}

// sendName is a rank's operation by its number. The zero value is none.
type sendName struct {
	rank      int32
	operation uint64
}

func (o *origin) thread() uint32 { return cmp.Or(o.result, o.posted).Thread }
func (o *origin) who() uint64    { return hash(uint64(o.rank), uint64(o.thread())) }

func (o *origin) label() uint64 {
	what := o.posted
	if o.role == receives {
		what = o.result
	}
	return hash(o.who(), uint64(o.role), envelope(what), uint64(what.Bytes))
}

// run is a job whose events are read.
type run struct {
	*session.Job
	reading func(done float64)
}

// eachEvent visits each rank's in order, a window at a time. After each window it asks whether to go on.
func (r run) eachEvent(visit func(*event), goOn func(*history.Window) bool) error {
	readers := make([]eventReader, r.Ranks)
	for w, err := range store.JobOf(r.Job).Windows(history.Limits{}) {
		if err != nil {
			return err
		}
		for rank := range readers {
			readers[rank].read(w, int32(rank), visit)
		}
		if r.reading(w.Done); !goOn(w) {
			break
		}
	}
	return nil
}

// eventReader has what a rank's events depend on from earlier windows.
type eventReader struct {
	waits  map[uint32]*session.Shape // by thread, the latest
	probes map[session.SiteID]*session.Shape
}

// read leaves out when sends complete, which programs cannot rely on and a replay does not repeat.
func (r *eventReader) read(w *history.Window, rank int32, visit func(*event)) {
	if r.waits == nil {
		r.waits, r.probes = map[uint32]*session.Shape{}, map[session.SiteID]*session.Shape{}
	}
	var e event
	received, _ := w.OwnReceives(int(rank))
	for _, mark := range w.Own(int(rank)) {
		ref := session.Ref{Rank: rank, Index: mark.Index()}
		operation := w.At(ref)
		e = event{origin: origin{posted: operation.Posted, rank: rank}, round: operation.Clock}
		switch {
		case !mark.Completes():
			if !r.begin(&e, operation) {
				continue
			}
		case isCollective(operation.Posted):
			r.complete(&e, operation, leaves)
		case operation.Result.Receives():
			r.complete(&e, operation, receives)
			r.receive(&e, w, w.Receive(int(rank), received))
			received++
		default:
			continue
		}
		e.operation = w.Number(ref)
		visit(&e)
	}
}

func isCollective(posted *session.Shape) bool {
	return posted.Call.Kind() == mpi.Collective && posted.Opens()
}

// begin reports whether the beginning of an operation is an event.
func (r *eventReader) begin(e *event, operation *session.Operation) bool {
	switch kind := e.posted.Call.Kind(); {
	case kind == mpi.WaitsForAll || kind == mpi.WaitsForAny:
		r.waits[e.posted.Thread] = e.posted
		return false
	case kind == mpi.Probe || kind == mpi.MatchedProbe:
		r.probes[e.posted.Site] = e.posted
		return false
	case isCollective(e.posted):
		e.role = enters
		return true
	case kind == mpi.OneSided:
		e.role = accesses
		return e.posted.Opens() && (operation.Result == nil || !operation.Result.Has(journal.Idle))
	}
	return operation.Sends()
}

func (r *eventReader) complete(e *event, operation *session.Operation, as role) {
	e.result, e.role = operation.Result, as
	if e.posted.Call.Is(mpi.Nonblocking) && chooses(r.waits[e.result.Thread]) {
		e.completer = r.waits[e.result.Thread]
		e.chooser = e.completer
	}
}

func (r *eventReader) receive(e *event, w *history.Window, receive session.Receive) {
	if receive.ProbeSite != 0 && chooses(r.probes[receive.ProbeSite]) {
		e.chooser = r.probes[receive.ProbeSite]
	} else if e.posted.Has(journal.AnySource) {
		e.chooser = e.posted
	}
	if receive.Send != session.None {
		e.send = sendName{receive.Send.Rank, w.Number(receive.Send)}
	}
}
