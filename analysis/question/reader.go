package question

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/store"
	"unhang/session"
)

// line stands for a call path. The compiler's copies of a call share one.
type line int

// call is what a search needs to know of one.
type call struct {
	number uint64
	name   mpi.Call
	site   session.SiteID
	thread uint32
	peer   int32
	time   time.Duration
	nth    int // among all at its line
	place
	// isShared is true for a collective of all the ranks that are compared. Its place then has its own round.
	isShared bool
	// before is how many rounds the rank had entered on the lead's communicator.
	before int
	// atSite is true if the call, or an operation that it posts, is at the lead's site. isOwed is true if that also has the lead's peer.
	atSite, isOwed bool
}

// place is equal for the calls of two ranks that run side by side: it counts a line's calls since their last collective.
type place struct {
	epoch
	line  line
	count int
}

type epoch struct {
	comm  session.CommID
	round int
}

// reader reads one job. After an error all its streams are empty.
type reader struct {
	ctx   context.Context
	job   *store.Job
	start journal.State
	session.Definitions
	lines  map[session.SiteID]line
	byPath map[string]line
	err    error
}

func newReader(ctx context.Context, job *store.Job) (*reader, error) {
	if err := job.HasJournal(); err != nil {
		return nil, err
	}
	start, err := job.Start()
	if errors.Is(err, store.ErrPartialStart) {
		return nil, ErrDropped
	}
	if err != nil {
		return nil, err
	}
	definitions, err := job.Definitions()
	return &reader{ctx: ctx, job: job, start: start, Definitions: definitions, lines: map[session.SiteID]line{}, byPath: map[string]line{}}, err
}

func (r *reader) isCapped() bool {
	return slices.ContainsFunc(r.start.Ranks, func(rank journal.RankState) bool { return rank.Operations > 0 })
}

func (r *reader) lineOf(site session.SiteID) line {
	if known, found := r.lines[site]; found {
		return known
	}
	path := r.Sites[site].Lines()
	if _, found := r.byPath[path]; !found {
		r.byPath[path] = line(len(r.byPath))
	}
	r.lines[site] = r.byPath[path]
	return r.lines[site]
}

// tally counts one rank's calls as they are read.
type tally struct {
	epoch  epoch
	rounds map[session.CommID]int
	lines  []lineTally
}

type lineTally struct {
	epoch        epoch
	inEpoch, all int
}

func (s *search) newTally(rank int) *tally {
	t := &tally{rounds: map[session.CommID]int{s.lead.Comm: s.lead.Uncounted[int32(rank)]}}
	for _, series := range s.start.Collectives {
		t.rounds[series.Comm] += int(series.Entered[int32(rank)])
	}
	return t
}

func (t *tally) count(c *call) {
	for int(c.line) >= len(t.lines) {
		t.lines = append(t.lines, lineTally{})
	}
	counts := &t.lines[c.line]
	if counts.epoch != t.epoch {
		counts.epoch, counts.inEpoch = t.epoch, 0
	}
	counts.inEpoch++
	counts.all++
	c.epoch, c.count, c.nth = t.epoch, counts.inEpoch, counts.all
}

// entersRound agrees with the rounds of a trail.
func entersRound(shape *journal.Shape) bool {
	return shape.Call.Kind() == mpi.Collective && shape.Opens() && !shape.Via.Is(mpi.Persistent)
}

// event is one that begins an operation, or says that one has failed.
type event struct {
	*journal.Shape
	line   line
	number uint64 // of the latest operation
	time   time.Duration
}

// events reports whether it has got to the end of the rank's journal.
func (r *reader) events(rank int, visit func(event) bool) bool {
	if r.err != nil || rank >= r.job.Ranks {
		return false
	}
	var lines []line
	for block, err := range r.job.Blocks(rank) {
		if r.err = errors.Join(err, r.ctx.Err()); r.err != nil {
			return false
		}
		lines = lines[:0]
		for i := range block.Shapes {
			lines = append(lines, r.lineOf(block.Shapes[i].Site))
		}
		number := block.Operations
		for i, symbol := range block.Sequence {
			shape := &block.Shapes[symbol]
			if shape.Begins() {
				number++
			} else if !shape.Has(journal.Failed) {
				continue
			}
			if !visit(event{shape, lines[symbol], number, time.Duration(block.Times[i]) * time.Microsecond}) {
				return false
			}
		}
	}
	return true
}

// calls yields a rank's in order. Each comes once the next has begun, since only then are its operations known.
func (s *search) calls(rank int) iter.Seq[call] {
	return func(yield func(call) bool) {
		t := s.newTally(rank)
		var current call
		isWhole := s.events(rank, func(e event) bool {
			if e.RefusesCollective() {
				t.rounds[e.Comm]--
			}
			if e.Kind == journal.Enter {
				if current.number != 0 && !yield(current) {
					return false
				}
				current = s.begin(t, e)
			}
			if e.Begins() && s.lead.Site != 0 && e.line == s.site {
				current.atSite = true
				current.isOwed = current.isOwed || s.isOwed(e.Shape)
			}
			return true
		})
		if isWhole && current.number != 0 {
			yield(current)
		}
	}
}

func (s *search) begin(t *tally, e event) call {
	c := call{number: e.number, name: e.Name(), site: e.Site, thread: e.Thread, peer: e.Peer, time: e.time, before: t.rounds[s.lead.Comm]}
	c.line = e.line
	if entersRound(e.Shape) {
		t.rounds[e.Comm]++
		if c.isShared = s.isShared(e.Comm); c.isShared {
			t.epoch = epoch{e.Comm, t.rounds[e.Comm]}
		}
	}
	t.count(&c)
	return c
}
