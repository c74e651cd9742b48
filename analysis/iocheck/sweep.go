package iocheck

import (
	"cmp"
	"slices"

	"unhang/internal/access"
)

// sweep walks through a file's bytes. Where a span starts, it is compared with each lane
// that holds that byte, and not with each span, so pairs are counted without being listed.
type sweep struct {
	*gathering
	file             *tracedFile
	result           *Result
	lanes            []lane
	readers, writers []*lane // that hold the byte
	findings         map[[2]side]*Finding
	seen             [][]int32 // by rank, as Precedence.Seen

	// The finding that the span being compared was last added to.
	finding   *Finding
	contested *Bytes
}

// side is what the accesses on one side of a finding have in common.
type side struct {
	source int32
	kind   access.Kind
}

func sweepFile(g *gathering, file *tracedFile, result *Result) {
	// Among those that start together, truncations come first and the others roughly in the order of time, which makes guesses good.
	slices.SortFunc(file.spans, func(a, b span) int {
		if a.Start != b.Start {
			return cmp.Compare(a.Start, b.Start)
		}
		return cmp.Or(cmp.Compare(a.horizon, b.horizon), cmp.Compare(a.access, b.access))
	})
	file.describe()
	if !slices.ContainsFunc(file.accesses, func(a fileAccess) bool { return a.kind != access.Read }) {
		return
	}
	s := sweep{gathering: g, file: file, result: result, lanes: assignLanes(file.accesses), findings: map[[2]side]*Finding{}, seen: make([][]int32, len(g.history.Ranks))}
	earlier, found := result.Kinds.total(), len(result.Unsynchronized)
	s.run()
	file.Conflicts = result.Kinds.total() - earlier
	for _, finding := range result.Unsynchronized[found:] {
		hull := finding.Contested.hull()
		finding.Ranks, finding.Offset = finding.Contested.ranks(), hull.Start
		if hull.End != endless {
			finding.Length = hull.End - hull.Start
		}
	}
	file.accesses, file.spans = nil, nil
}

func (f *tracedFile) describe() {
	ranks := Coverage{}
	for _, span := range f.spans {
		a := &f.accesses[span.access]
		switch ranks[int(a.rank)] = nil; a.kind {
		case access.Read:
			f.Read.of(a.rank).extend(span.Range)
		case access.Write:
			f.Written.of(a.rank).extend(span.Range)
		}
	}
	f.Ranks, f.Accesses, f.Size = ranks.ranks(), int64(len(f.spans)), cmp.Or(f.Written.hull().End, f.Read.hull().End)
}

func (s *sweep) run() {
	type ending struct {
		at     int64
		access int32
	}
	spans, endings := s.file.spans, make([]ending, len(s.file.spans))
	for i, span := range spans {
		endings[i] = ending{span.End, span.access}
	}
	slices.SortFunc(endings, func(a, b ending) int { return cmp.Compare(a.at, b.at) })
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

func (s *sweep) change(index int32, by tally) {
	a := &s.file.accesses[index]
	l, lanes := &s.lanes[a.lane], &s.readers
	if l.writes() {
		lanes = &s.writers
	}
	if l.all.count == 0 {
		l.position, *lanes = len(*lanes), append(*lanes, l)
	}
	if l.change(a.slot, by); l.all.count == 0 {
		last := (*lanes)[len(*lanes)-1]
		(*lanes)[l.position], last.position, *lanes = last, l.position, (*lanes)[:len(*lanes)-1]
	}
}

func (s *sweep) meet(span int32) {
	a := &s.file.accesses[s.file.spans[span].access]
	s.finding = nil
	for _, l := range s.writers {
		s.compare(a, span, l)
	}
	if a.kind != access.Read {
		for _, l := range s.readers {
			s.compare(a, span, l)
		}
	}
}

func (s *sweep) compare(a *fileAccess, span int32, l *lane) {
	truncates, cuts := a.kind == access.Truncate, l.kind == access.Truncate
	if truncates && s.standsIn(&a.manner, l.rank) || cuts && s.standsIn(&l.manner, a.rank) {
		return
	}
	from, to := s.window(a, l)
	// A truncation that comes first leaves no bytes to conflict over.
	conflicting := l.all
	switch {
	case truncates && cuts:
		conflicting = l.sum(from, to)
	case truncates:
		conflicting = l.sum(l.first, to)
	case cuts:
		conflicting = l.sum(from, l.last+1)
	}
	*s.result.Kinds.of(a.kind != access.Read && l.writes(), a.rank == l.rank) += int64(conflicting.count)
	if from < to {
		if unsynchronized := l.sum(from, to); unsynchronized.count > 0 {
			s.report(a, span, l, unsynchronized)
		}
	}
}

// window returns the slots of a lane that neither precede an access nor follow it.
func (s *sweep) window(a *fileAccess, l *lane) (from, to int32) {
	t, end := l.timings, l.last+1
	if l.rank == a.rank {
		return windowOnOwnRank(a, l)
	}
	fenced, seen := !s.model.orderSuffices(&l.manner, &a.manner), s.seenOf(l.rank)
	known := seen[a.knowledge(fenced)]
	if l.latest.visibleFrom(fenced) < known {
		return end, end
	}
	if known != l.known || fenced != l.fenced {
		l.known, l.fenced = known, fenced
		l.preceding = boundary(0, int32(len(t)), l.preceding, func(i int32) bool { return t[i].visibleFrom(fenced) >= known })
	}
	from = max(l.first, l.preceding)
	fencedBack, seen := !s.model.orderSuffices(&a.manner, &l.manner), s.seenOf(a.rank)
	visible := a.visibleFrom(fencedBack)
	if seen[l.latest.knowledge(fencedBack)] <= visible {
		return from, end
	}
	return from, boundary(from, end, from, func(i int32) bool { return seen[t[i].knowledge(fencedBack)] > visible })
}

func windowOnOwnRank(a *fileAccess, l *lane) (from, to int32) {
	t, end := l.timings, l.last+1
	if l.descriptor == a.descriptor && a.descriptor >= 0 { // a stream keeps its own buffer consistent
		from = boundary(l.first, end, end, func(i int32) bool { return t[i].begin > a.begin })
		return from, from
	}
	from = boundary(l.first, end, end, func(i int32) bool { return t[i].end >= a.begin })
	return from, boundary(from, end, from, func(i int32) bool { return t[i].begin > a.end })
}

func (s *sweep) seenOf(rank int32) []int32 {
	if s.seen[rank] == nil {
		s.seen[rank] = s.precedence.Seen(rank)
	}
	return s.seen[rank]
}

func (s *sweep) report(a *fileAccess, span int32, l *lane, others tally) {
	if own := (side{a.source, a.kind}); l.finding == nil || l.against != own {
		key := [2]side{own, {l.source, l.kind}}
		if cmp.Or(cmp.Compare(key[0].source, key[1].source), cmp.Compare(key[0].kind, key[1].kind)) > 0 {
			key[0], key[1] = key[1], key[0]
		}
		if s.findings[key] == nil {
			s.findings[key] = s.explain(s.file.spans[others.span], s.file.spans[span])
			s.result.Unsynchronized = append(s.result.Unsynchronized, s.findings[key])
		}
		l.finding, l.against = s.findings[key], own
		l.contested = l.finding.Contested.of(l.rank)
	}
	if s.finding != l.finding {
		s.finding, s.contested = l.finding, l.finding.Contested.of(a.rank)
	}
	common := s.file.spans[span].Range
	common.End = min(common.End, others.end)
	l.finding.Pairs += int64(others.count)
	l.contested.extend(common)
	s.contested.extend(common)
}
