package agent

import (
	"unhang/internal/journal"
	"unhang/rempi"
	"unhang/session"
)

// missLog collects a rank's wildcard probes that found nothing.
type missLog []session.Miss

func (l *missLog) take(r *rank, event *rempi.Event) {
	shape := r.translate(&event.Shape)
	shape.Kind, shape.Bytes = journal.Enter, 0
	*l = append(*l, session.Miss{Shape: shape, Operations: r.operations, Failures: uint64(event.Bytes)})
}

func (l *missLog) flush(r *rank) {
	if len(*l) > 0 {
		r.agent.store(func() error { return r.job.writer.AppendMisses(r.number, *l) })
		*l = nil
	}
}
