package iocheck

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"unhang/internal/access"
	"unhang/internal/history"
	"unhang/internal/sessiontest"
	"unhang/internal/store"
	"unhang/session"
)

// stamp is a point of a simulated job, with a vector clock of the test's own.
type stamp struct {
	access.Point
	rank  int
	clock []int64
}

func (a stamp) before(b stamp) bool { return a.Step != b.Step && b.clock[a.rank] >= a.Step }

type simulatedAccess struct {
	access.Record
	begin, end stamp
}

// simulation makes a journal and logs of accesses to go with it.
type simulation struct {
	builder    *sessiontest.Builder
	logs       []access.Piece
	operations []int64
	clocks     [][]int64
	step       int64
}

var functions = []string{"one", "two", "three"}

// Each has every other group of four bytes.
var views = []access.View{{Displacement: 0, Type: []int64{0, 4, 0, 8, 0, 0}}, {Displacement: 3, Type: []int64{0, 4, 0, 8, 0, 0}}}

func simulate(t testing.TB, ranks int) *simulation {
	s := &simulation{builder: sessiontest.New(t, ranks), logs: make([]access.Piece, ranks), operations: make([]int64, ranks)}
	for rank := range s.logs {
		s.clocks = append(s.clocks, make([]int64, ranks))
		s.logs[rank].Files, s.logs[rank].Views = []access.File{{Path: "/a", Inode: 1, Handle: 1}, {Path: "/b", Inode: 2, Handle: 2}}, views
		for _, function := range functions {
			s.logs[rank].Origins = append(s.logs[rank].Origins, access.Origin{Function: function})
		}
	}
	return s
}

func (s *simulation) point(rank int) access.Point {
	s.step++
	s.clocks[rank][rank] = s.step
	return access.Point{Operations: s.operations[rank], Completions: access.AllCompletions, Step: s.step}
}

func (s *simulation) now(rank int) stamp {
	return stamp{s.point(rank), rank, slices.Clone(s.clocks[rank])}
}

func learn(clock, from []int64) {
	for rank := range clock {
		clock[rank] = max(clock[rank], from[rank])
	}
}

func (s *simulation) message(from, to int) {
	s.builder.Send(from, to, 0, 1)
	s.builder.Receive(to, from, 0, 2, false)
	s.operations[from]++
	s.operations[to]++
	learn(s.clocks[to], s.clocks[from])
}

func (s *simulation) barrier() {
	s.builder.Barrier(3)
	for rank := range s.clocks {
		s.operations[rank]++
		learn(s.clocks[0], s.clocks[rank])
	}
	for rank := range s.clocks {
		learn(s.clocks[rank], s.clocks[0])
	}
}

// randomAccesses leaves some accesses under way for a while, as buffers and requests do.
func (s *simulation) randomAccesses(random *rand.Rand) (done []simulatedAccess) {
	var underWay []simulatedAccess
	finish := func(a simulatedAccess) {
		a.Begin, a.End = a.begin.Point, a.end.Point
		done, s.logs[a.begin.rank].Records = append(done, a), append(s.logs[a.begin.rank].Records, a.Record)
	}
	kinds := []access.Kind{access.Read, access.Read, access.Write, access.Write, access.Write, access.Truncate, access.Open, access.Close, access.Sync}
	for range random.IntN(150) {
		switch rank, choice := random.IntN(len(s.logs)), random.IntN(20); {
		case choice == 0:
			s.barrier()
		case choice < 6:
			s.message(rank, random.IntN(len(s.logs)))
		case choice < 8 && len(underWay) > 0:
			i := random.IntN(len(underWay))
			underWay[i].end = s.now(underWay[i].begin.rank)
			finish(underWay[i])
			underWay = slices.Delete(underWay, i, i+1)
		default:
			now := s.now(rank)
			a := simulatedAccess{access.Record{
				Kind: kinds[random.IntN(len(kinds))], File: 1 + random.Int32N(5)/4, Origin: 1 + random.Int32N(3), Descriptor: random.Int32N(2),
				Offset: random.Int64N(30), Length: random.Int64N(12),
			}, now, now}
			if a.Kind <= access.Write && random.IntN(3) == 0 {
				a.Comm, a.View, a.Flags = 1, random.Int32N(3), access.Atomic*access.Flags(random.IntN(2))
			}
			if a.Kind <= access.Write && random.IntN(4) == 0 {
				underWay = append(underWay, a)
			} else {
				finish(a)
			}
		}
	}
	return done
}

func (s *simulation) start() session.State {
	return session.State{Ranks: make([]session.RankState, len(s.logs))}
}

// farEnd stands for the end of any file.
const farEnd = 200

func (a *simulatedAccess) ranges() (ranges Bytes) {
	switch {
	case a.Kind == access.Truncate:
		return Bytes{{Start: a.Offset, End: farEnd}}
	case a.Kind > access.Truncate:
		return nil
	}
	for i := a.Offset; i < a.Offset+a.Length; i++ {
		at := i
		if a.View != 0 {
			at = views[a.View-1].Displacement + i/4*8 + i%4
		}
		ranges.extend(Range{Start: at, End: at + 1})
	}
	return ranges
}

// synchronizes is the models' definition, word for word.
func synchronizes(x, y *simulatedAccess, all []simulatedAccess, model Model) bool {
	if x.begin.rank == y.begin.rank {
		if x.Comm == 0 && y.Comm == 0 && x.Descriptor == y.Descriptor {
			return x.begin.before(y.begin)
		}
		return x.end.before(y.begin)
	}
	if model == POSIX || x.Kind != access.Write || model == MPIIO && x.Flags&y.Flags&access.Atomic != 0 {
		return x.end.before(y.begin)
	}
	releasing := map[Model][]access.Kind{Commit: {access.Sync}, Session: {access.Close}, MPIIO: {access.Sync, access.Close}}[model]
	acquiring := map[Model][]access.Kind{Session: {access.Open}, MPIIO: {access.Sync, access.Open}}[model]
	for _, release := range all {
		if release.File != x.File || release.begin.rank != x.begin.rank || !slices.Contains(releasing, release.Kind) || !x.end.before(release.begin) {
			continue
		}
		if (model == Commit || y.Kind == access.Truncate) && release.begin.before(y.begin) {
			return true
		}
		for _, acquire := range all {
			if acquire.File == x.File && acquire.begin.rank == y.begin.rank && slices.Contains(acquiring, acquire.Kind) &&
				release.begin.before(acquire.begin) && acquire.begin.before(y.begin) {
				return true
			}
		}
	}
	return false
}

// verdict has the pairs of each group, and each byte that a group contests on a rank.
type verdict struct {
	counts Counts
	groups map[string]int64
	bytes  map[string]bool
}

func groupName(path, one, other string) string {
	return fmt.Sprint(path, " ", min(one, other), " ", max(one, other))
}

func bruteForce(all []simulatedAccess, model Model) verdict {
	v := verdict{groups: map[string]int64{}, bytes: map[string]bool{}}
	for i := range all {
		for j := range i {
			x, y := &all[i], &all[j]
			if x.File != y.File || x.Kind == access.Read && y.Kind == access.Read || x.Kind == access.Truncate && y.Kind == access.Truncate && x.Offset == y.Offset {
				continue
			}
			group := groupName([]string{"/a", "/b"}[x.File-1], verbs[x.Kind]+functions[x.Origin-1], verbs[y.Kind]+functions[y.Origin-1])
			for _, a := range x.ranges() {
				for _, b := range y.ranges() {
					if a.Start >= b.End || b.Start >= a.End {
						continue
					}
					first, second := synchronizes(x, y, all, model), synchronizes(y, x, all, model)
					if first && x.Kind == access.Truncate || second && y.Kind == access.Truncate {
						continue
					}
					if *v.counts.of(x.Kind != access.Read && y.Kind != access.Read, x.begin.rank == y.begin.rank)++; first || second {
						continue
					}
					v.groups[group]++
					for at := max(a.Start, b.Start); at < min(a.End, b.End); at++ {
						v.bytes[fmt.Sprint(group, x.begin.rank, at)], v.bytes[fmt.Sprint(group, y.begin.rank, at)] = true, true
					}
				}
			}
		}
	}
	return v
}

func verdictOf(result *Result) verdict {
	v := verdict{result.Kinds, map[string]int64{}, map[string]bool{}}
	for _, f := range result.Unsynchronized {
		group := groupName(f.Path, f.Example[0].Does+f.Example[0].Function, f.Example[1].Does+f.Example[1].Function)
		v.groups[group] += f.Pairs
		for rank := range f.Ranks.All() {
			for at := range int64(farEnd) {
				if next, found := f.Contested[rank].From(at); found && next.Start <= at {
					v.bytes[fmt.Sprint(group, rank, at)] = true
				}
			}
		}
	}
	return v
}

func (s *simulation) timelinesAt(t testing.TB, path string, logs []access.Piece, limits history.Limits) *timelines {
	lines, err := readTimelines(store.JobOf(sessiontest.Open(t, path).Jobs[0]).Windows(limits), s.start(), logs)
	if err != nil {
		t.Fatal(err)
	}
	return lines
}

func TestTheSweepAgreesWithBruteForce(t *testing.T) {
	var conflicts, unsynchronized int64
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		s := simulate(t, 1+random.IntN(5))
		all := s.randomAccesses(random)
		var limits history.Limits // the whole journal is one window
		if seed%4 > 0 {
			limits = history.Limits{Size: 1 + random.IntN(12), Ahead: 1 + random.IntN(4), Behind: 1}
		}
		lines := s.timelinesAt(t, s.builder.Open(nil).Path, s.logs, limits)
		for _, model := range Models {
			result, err := check(lines, s.logs, model)
			if err != nil {
				t.Fatal(err)
			}
			got, want := verdictOf(result), bruteForce(all, model)
			if got.counts != want.counts || !maps.Equal(got.groups, want.groups) || !maps.Equal(got.bytes, want.bytes) {
				t.Fatalf("seed %d under %s:\n got %v %v, %d bytes\nwant %v %v, %d bytes", seed, model, got.counts, got.groups, len(got.bytes), want.counts, want.groups, len(want.bytes))
			}
			conflicts += result.Conflicts
			for _, pairs := range want.groups {
				unsynchronized += pairs
			}
		}
	}
	if t.Logf("%d conflicts, %d unsynchronized", conflicts, unsynchronized); unsynchronized < conflicts/10 || unsynchronized > conflicts*9/10 {
		t.Error("the simulated jobs hardly test one of the two verdicts")
	}
}
