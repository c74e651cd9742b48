package cdc

// Row is one line of a plain order record: a receive that a test reported, or
// a run of tests that reported nothing.
type Row struct {
	Count    uint64 // failed tests in a row; 1 for a receive
	Flag     bool   // a receive; otherwise the fields below are zero
	Rank     int32  // the sender
	WithNext bool   // the same call also reported the next receive
	Clock    uint64 // the message's Lamport clock
}

// Tables holds rows without their redundant fields. Positions count receives from 0.
type Tables struct {
	// The matched table has one entry for each receive.
	Senders []int32
	Clocks  []uint64
	// The with-next table holds the positions whose call also reported the next.
	WithNext []int64
	// The unmatched table: UnmatchedCount[i] tests failed before position
	// UnmatchedAt[i], which is one past the end for failures after the last receive.
	UnmatchedAt, UnmatchedCount []int64
}

// Split is redundancy elimination. Adjacent rows of failed tests merge.
func Split(rows []Row) Tables {
	var t Tables
	var failed uint64
	for _, row := range rows {
		if !row.Flag {
			failed += row.Count
			continue
		}
		t.note(len(t.Senders), failed, row.WithNext)
		t.Senders = append(t.Senders, row.Rank)
		t.Clocks = append(t.Clocks, row.Clock)
		failed = 0
	}
	t.note(len(t.Senders), failed, false)
	return t
}

// Join is the inverse of [Split].
func Join(t Tables) ([]Row, error) {
	n := len(t.Senders)
	if len(t.Clocks) != n || len(t.UnmatchedCount) != len(t.UnmatchedAt) {
		return nil, errUnevenTable
	}
	if !ascendsBelow(t.WithNext, n) || !ascendsBelow(t.UnmatchedAt, n+1) {
		return nil, errBadPositions
	}
	polls := make([]Poll, n+1)
	t.spread(polls)
	rows := make([]Row, 0, n+len(t.UnmatchedAt))
	for i, poll := range polls {
		if poll.Failed > 0 {
			rows = append(rows, Row{Count: poll.Failed})
		}
		if i < n {
			rows = append(rows, Row{Count: 1, Flag: true, Rank: t.Senders[i], WithNext: poll.WithNext, Clock: t.Clocks[i]})
		}
	}
	return rows, nil
}

// note enters a position in the unmatched and with-next tables, where it belongs there.
func (t *Tables) note(position int, failed uint64, withNext bool) {
	if failed > 0 {
		t.UnmatchedAt = append(t.UnmatchedAt, int64(position))
		t.UnmatchedCount = append(t.UnmatchedCount, int64(failed))
	}
	if withNext {
		t.WithNext = append(t.WithNext, int64(position))
	}
}

// spread is the inverse of note for all positions.
func (t *Tables) spread(polls []Poll) {
	clear(polls)
	for i, position := range t.UnmatchedAt {
		polls[position].Failed = uint64(t.UnmatchedCount[i])
	}
	for _, position := range t.WithNext {
		polls[position].WithNext = true
	}
}
