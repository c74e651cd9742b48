package proc

var olderCallsResumedByKernel []int

// mendCall can do nothing on arm64: a call's result has replaced its first argument,
// and ptrace has no way to get that back.
func mendCall(int, stop) *restOfCall { return nil }

type restOfCall struct{}

func (*restOfCall) advance(stop, bool) (ended bool) { return true }
