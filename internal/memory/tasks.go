package memory

// Task is work on a job's journal, with the bytes that it takes at its peak.
// TestEachAnalysisFitsTheMemoryLimitThatItAsksFor holds them against real journals.
type Task struct {
	Doing        string
	PerOperation int64
	// PerShape is for each event that differs from those near it. Tags or sizes that keep changing make many.
	PerShape      int64
	PerWildcard   int64
	PerCollective int64
	// RankByRank is true for a task that reads no History and holds one rank at a time. The others' bytes come on top of History's.
	RankByRank bool
	// Held, unless 0, is the most operations that the task holds at once. It then reads no History either.
	Held int64
}

// The tasks.
var (
	History = Task{Doing: "reading the journal", PerOperation: 130, PerShape: 75, PerWildcard: 50}
	Diff    = Task{Doing: "comparing the runs", PerOperation: 220, PerShape: 60, PerCollective: 300}
	Trace   = Task{Doing: "making the trace", PerOperation: 200, PerShape: 300, RankByRank: true}
)

// Windows is a pass over the journal in windows of that many operations, with the little that its reader adds.
func Windows(operations int) Task {
	return Task{Doing: History.Doing, PerOperation: 400, PerShape: 300, Held: int64(operations)}
}

// Size is what a task's need grows with.
type Size struct{ Operations, Shapes, Wildcards, Collectives int64 }

// AtWorst returns the largest size that a journal with that many events can have.
func AtWorst(events int64) Size { return Size{events, events, events, events} }

// Need returns the task's own bytes.
func (t Task) Need(s Size) int64 {
	return t.PerOperation*s.Operations + t.PerShape*s.Shapes + t.PerWildcard*s.Wildcards + t.PerCollective*s.Collectives
}
