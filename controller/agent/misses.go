package agent

import (
	"unhang/internal/journal"
	"unhang/internal/record"
	"unhang/rempi"
)

// missLog collects a rank's wildcard probes that found nothing.
type missLog []record.Miss

func (l *missLog) take(r *rank, event *rempi.Event) {
	shape := r.translate(event)
	shape.Kind, shape.Bytes = journal.Enter, 0
	*l = append(*l, record.Miss{Shape: shape, Operations: r.operations, Failures: uint64(event.Bytes)})
}

func (l *missLog) flush(r *rank) {
	if len(*l) > 0 {
		r.agent.store(func() error { return r.job.writer.AppendMisses(r.number, *l) })
		*l = nil
	}
}
