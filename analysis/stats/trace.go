package stats

import (
	"unhang/analysis/scaling/trace"
	"unhang/session"
)

// Trace is the counts of a trace, which are those of its session, and its size.
type Trace struct {
	Ranks         int             `json:"ranks"`
	Calls         uint64          `json:"calls"`
	Receives      uint64          `json:"receives"`
	Messages      uint64          `json:"messages"`
	BytesSent     uint64          `json:"bytes_sent"`
	Seconds       float64         `json:"seconds"` // from MPI_Init to MPI_Finalize
	Outcome       session.Outcome `json:"outcome"`
	PredictedFrom []int64         `json:"predicted_from"`
	Statements    int             `json:"statements"` // calls and loops
	FileBytes     int             `json:"file_bytes"`
}

// OfTrace counts a trace whose file has that many bytes.
func OfTrace(t *trace.Trace, fileBytes int) Trace {
	counts := t.Count(nil)
	s := Trace{
		Ranks: t.Ranks, Calls: counts.Calls, Receives: counts.Receives, Messages: counts.Messages, BytesSent: counts.BytesSent,
		Seconds: t.Duration.Seconds(), Outcome: t.Outcome, PredictedFrom: append([]int64{}, t.PredictedFrom...), FileBytes: fileBytes,
	}
	for range trace.Walk(t.Nodes) {
		s.Statements++
	}
	return s
}
