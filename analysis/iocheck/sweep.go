package iocheck

import (
	"cmp"
	"slices"

	"unhang/internal/access"
	"unhang/internal/parallel"
)

// sweep walks through a file's bytes. Where a span starts, it is compared with each chain
// that holds that byte, and not with each span, so pairs are counted without being listed.
type sweep struct {
	*gathering
	file      *tracedFile
	result    *Result
	chains    []chain
	stretches []stretch
	heads     []int32  // of the lists of stretches
	held      [2]int64 // how many reads and writes hold the byte
	truncated bool
	findings  map[[2]int32]*Finding
}

func sweepFile(g *gathering, file *tracedFile, result *Result) {
	// Among those that start together, truncations come first and the others roughly in the order of time.
	slices.SortFunc(file.spans, func(a, b span) int {
		if a.Start != b.Start {
			return cmp.Compare(a.Start, b.Start)
		}
		return cmp.Or(cmp.Compare(a.horizon, b.horizon), cmp.Compare(a.access, b.access))
	})
	defer func() { file.accesses, file.spans = nil, nil }()
	if !file.mayConflict() {
		file.describe()
		return
	}
	var beside parallel.Group
	var endings []ending
	beside.Go(func() {
		file.describe()
		endings = endingsOf(file.spans)
	})
	s := sweep{gathering: g, file: file, result: result, findings: map[[2]int32]*Finding{}}
	order, phases := s.findPhases()
	s.assignChains(order, phases)
	beside.Wait()
	earlier := result.Kinds.total()
	s.run(endings)
	file.Conflicts = result.Kinds.total() - earlier
	for _, finding := range s.findings {
		finding.sumUp()
	}
}

type ending struct {
	at     int64
	access int32
}

func endingsOf(spans []span) []ending {
	endings := make([]ending, len(spans))
	for i, span := range spans {
		endings[i] = ending{span.End, span.access}
	}
	slices.SortFunc(endings, func(a, b ending) int { return cmp.Compare(a.at, b.at) })
	return endings
}

func (s *sweep) run(endings []ending) {
	spans := s.file.spans
	for from, to := 0, 0; from < len(spans); from = to {
		start := spans[from].Start
		for ; len(endings) > 0 && endings[0].at <= start; endings = endings[1:] {
			s.change(endings[0].access, tally{count: -1})
		}
		// Truncations to one length give the same file in either order, so they do not meet each other.
		for to++; to < len(spans) && spans[to].Start == start && spans[to].End == endless; {
			to++
		}
		for i := from; i < to; i++ {
			s.meet(int32(i))
		}
		for i := from; i < to; i++ {
			s.change(spans[i].access, tally{1, int32(i), spans[i].End})
		}
	}
}

// change adds a span, or with a count of -1 takes one away that has ended.
func (s *sweep) change(index int32, by tally) {
	a := &s.file.accesses[index]
	if s.truncated || a.stretch != 0 {
		s.chains[a.chain].change(a.slot, by)
	}
	if s.truncated {
		s.changeStretch(s.chains[a.chain].whole, a.slot, by)
	}
	if a.stretch != 0 {
		s.changeStretch(a.stretch, a.slot, by)
	}
	if a.kind != access.Truncate {
		s.held[a.kind] += int64(by.count)
		s.chains[a.chain].heldByRank[a.kind] += int64(by.count)
	}
}

func (s *sweep) changeStretch(index, slot int32, by tally) {
	t := &s.stretches[index]
	head := &s.heads[t.list]
	if t.count == 0 {
		t.first, t.last, t.previous, t.next = slot, slot, 0, *head
		s.stretches[*head].previous, *head = index, index
	}
	if t.tally, t.first, t.last = t.plus(by), min(t.first, slot), max(t.last, slot); t.count == 0 {
		s.stretches[t.previous].next, s.stretches[t.next].previous = t.next, t.previous
		if *head == index {
			*head = t.next
		}
	}
}

func (s *sweep) meet(span int32) {
	a := &s.file.accesses[s.file.spans[span].access]
	s.compareWithList(a, span, wholeTruncations)
	switch a.kind {
	case access.Truncate:
		s.compareWithList(a, span, wholeOthers)
		return
	case access.Write:
		s.count(a, access.Read)
		s.compareWithList(a, span, readsOf(a.phase))
	}
	s.count(a, access.Write)
	s.compareWithList(a, span, writesOf(a.phase))
}

// count adds the conflicts of a read or write with all of one kind that hold the byte.
func (s *sweep) count(a *fileAccess, kind access.Kind) {
	own, writeWrite := s.chains[a.chain].heldByRank[kind], a.kind == access.Write && kind == access.Write
	*s.result.Kinds.of(writeWrite, true) += own
	*s.result.Kinds.of(writeWrite, false) += s.held[kind] - own
}

func (s *sweep) compareWithList(a *fileAccess, span, list int32) {
	for index := s.heads[list]; index != 0; index = s.stretches[index].next {
		t := &s.stretches[index]
		c := &s.chains[t.chain]
		if list < firstPhase && (s.standsIn(&a.manner, c.rank) || s.standsIn(&c.manner, a.rank)) {
			continue
		}
		if s.onlySeemToOverlap(&a.manner, &c.manner) {
			*s.result.Kinds.of(true, a.rank == c.rank) -= int64(t.count) // count has taken them for conflicts
			continue
		}
		from, to := s.window(a, c, t.first, t.last+1)
		if list < firstPhase {
			s.countTruncations(a, c, t, from, to)
		}
		if from < to {
			if unsynchronized := c.sum(t, from, to); unsynchronized.count > 0 {
				s.report(a, span, c, unsynchronized)
			}
		}
	}
}

// onlySeemToOverlap is true for two appends, of which one was placed late because the other came between its write and the
// question where that went. A kernel gives each append bytes of its own. Two hosts may not, as on NFS, and their positions show it.
func (s *sweep) onlySeemToOverlap(a, b *manner) bool {
	bothAppend := a.flags&b.flags&access.Appended != 0
	placedBySize := (a.flags|b.flags)&access.PlacedBySize != 0
	return bothAppend && (placedBySize || s.kernels[a.rank] == s.kernels[b.rank])
}

// countTruncations leaves out those that come first: they leave no bytes to conflict over.
func (s *sweep) countTruncations(a *fileAccess, c *chain, t *stretch, from, to int32) {
	if c.kind != access.Truncate {
		from = t.first
	}
	if a.kind != access.Truncate {
		to = t.last + 1
	}
	*s.result.Kinds.of(a.kind != access.Read && c.kind != access.Read, a.rank == c.rank) += int64(c.sum(t, from, to).count)
}

// window narrows some slots of a chain to those that neither precede an access nor follow it.
func (s *sweep) window(a *fileAccess, c *chain, first, end int32) (from, to int32) {
	t := c.timings
	if c.rank == a.rank {
		if c.descriptor == a.descriptor && a.descriptor >= 0 { // a stream keeps its own buffer consistent
			from = boundary(first, end, func(i int32) bool { return t[i].begin > a.begin })
			return from, from
		}
		from = boundary(first, end, func(i int32) bool { return t[i].end >= a.begin })
		return from, boundary(from, end, func(i int32) bool { return t[i].begin > a.end })
	}
	from, to = first, end
	fenced := !s.model.orderSuffices(&c.manner, &a.manner)
	if known := s.seenOf(c.rank)[a.knowledge(fenced)]; t[first].visibleFrom(fenced) < known {
		from = boundary(first+1, end, func(i int32) bool { return t[i].visibleFrom(fenced) >= known })
	}
	fencedBack := !s.model.orderSuffices(&a.manner, &c.manner)
	if seen, visible := s.seenOf(a.rank), a.visibleFrom(fencedBack); from < end && seen[t[end-1].knowledge(fencedBack)] > visible {
		to = boundary(from, end-1, func(i int32) bool { return seen[t[i].knowledge(fencedBack)] > visible })
	}
	return from, to
}

func (s *sweep) report(a *fileAccess, span int32, c *chain, others tally) {
	own := &s.chains[a.chain]
	ours, theirs := own.stakeWith(c), c.stakeWith(own)
	if ours.Finding == nil || theirs.Finding == nil {
		key := [2]int32{min(own.side, c.side), max(own.side, c.side)}
		if s.findings[key] == nil {
			s.findings[key] = s.explain(s.file.spans[others.span], s.file.spans[span])
			s.result.Unsynchronized = append(s.result.Unsynchronized, s.findings[key])
		}
		f := s.findings[key]
		*ours, *theirs = stake{f, f.Contested.of(a.rank)}, stake{f, f.Contested.of(c.rank)}
	}
	common := s.file.spans[span].Range
	common.End = min(common.End, others.end)
	ours.Pairs += int64(others.count)
	ours.contested.extend(common)
	theirs.contested.extend(common)
}
