package panes

import (
	"weak"

	"unhang/internal/history"
	"unhang/session"
)

// orderRow is a receive in the Order pane. Until it has been read, it has only its number.
type orderRow struct {
	session.Receive
	known      bool
	hasClock   bool // false in a window whose clocks do not count from the journal's start
	outOfOrder bool
}

func rowIn(w *history.Window, rank int, n uint64, sorted bool) orderRow {
	return orderRow{Receive: w.Receive(rank, n), known: true, hasClock: !w.Resumed, outOfOrder: sorted && w.Ranks[rank].OutOfOrder(n)}
}

// disorderOf does not keep its window in memory.
type disorderOf struct {
	window weak.Pointer[history.Window]
	rank   int
}

// isSorted reports whether OutOfOrder answers at once.
func isSorted(s *Scene, w *history.Window, rank int) bool {
	r := &w.Ranks[rank]
	_, sorted := Ask(s, disorderOf{weak.Make(w), rank}, func() bool { return r.OutOfOrder(r.Receives()) })
	return sorted
}

// orderRows returns a rank's receives from first to last. Those beyond the latest window come in the background, if mayRead.
func orderRows(s *Scene, j *Journal, rank int, first, last uint64, mayRead bool) (rows []orderRow) {
	w := s.latestWindow(j)
	for n := first; n <= last; n++ {
		row := orderRow{Receive: session.Receive{N: n}}
		if w != nil && w.Covers(rank, n) && w.HasStartOf(rank, n) {
			row = rowIn(w, rank, n, isSorted(s, w, rank))
		} else if mayRead {
			row = distantRow(s, j, rank, n)
		}
		rows = append(rows, row)
	}
	return rows
}

// pageRows is how many rows are read together.
const pageRows = 16

// pageOf asks for the rows from a receive to the end of its page or its window.
type pageOf windowOf

func (of pageOf) read() (rows []orderRow) {
	w, err := of.job.Around(of.rank, of.n)
	if err != nil || !w.Ranks[of.rank].Has(of.n) {
		return []orderRow{{Receive: session.Receive{N: of.n}}} // the pane says why once the cursor gets there
	}
	rows = append(rows, rowIn(w, of.rank, of.n, true))
	for n := of.n + 1; n%pageRows != 0 && w.Ranks[of.rank].Has(n) && w.Covers(of.rank, n) && w.HasStartOf(of.rank, n); n++ {
		rows = append(rows, rowIn(w, of.rank, n, true))
	}
	return rows
}

func distantRow(s *Scene, j *Journal, rank int, n uint64) orderRow {
	of := pageOf{j.job, rank, j.within(rank, n-n%pageRows)}
	for {
		rows, ready := Ask(s, of, of.read)
		switch {
		case !ready:
			return orderRow{Receive: session.Receive{N: n}}
		case n < of.n+uint64(len(rows)):
			return rows[n-of.n]
		}
		of.n += uint64(len(rows))
	}
}
