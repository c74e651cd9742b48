package trace

import "unhang/session"

// InParts is Of with other limits on the calls in memory.
func InParts(job *session.Job, folded, queued int) (*Trace, error) {
	return limits{folded, queued}.compress(job, func(int) {})
}
