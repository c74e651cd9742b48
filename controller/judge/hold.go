package judge

// Hold keeps a batch job that is due to end alive for those who join it.
type Hold struct {
	visitors  int
	awaited   bool // by the action hold, and nobody has come yet
	postponed bool
}

// Await keeps the job until someone has come and gone.
func (h *Hold) Await() { h.awaited = h.visitors == 0 }

// Join notes a visitor.
func (h *Hold) Join() {
	h.visitors++
	h.awaited = false
}

// Visited reports whether someone has joined the job and is still there.
func (h *Hold) Visited() bool { return h.visitors > 0 }

// MayEnd reports whether the job can be ended now. If not, Leave says when.
func (h *Hold) MayEnd() bool {
	h.postponed = h.visitors > 0 || h.awaited
	return !h.postponed
}

// Leave notes that a visitor has gone, and reports whether an end that was put off is now due.
func (h *Hold) Leave() bool {
	h.visitors--
	due := h.postponed && h.visitors == 0
	if due {
		h.postponed = false
	}
	return due
}
