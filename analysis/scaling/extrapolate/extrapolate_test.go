package extrapolate

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"unhang/analysis/scaling/trace"
	"unhang/internal/journal"
	"unhang/internal/tracetest"
)

type program = func(*tracetest.Rank)

func predict(t *testing.T, target Target, each program, sizes ...int) (*trace.Trace, *Prediction, error) {
	var traces []*trace.Trace
	for _, ranks := range sizes {
		traces = append(traces, tracetest.Trace(t, ranks, each))
	}
	return To(target, traces, func(int) {})
}

func checkPredicts(t *testing.T, target Target, each program, sizes ...int) *Prediction {
	t.Helper()
	predicted, prediction, err := predict(t, target, each, sizes...)
	if err != nil {
		t.Fatal(err)
	}
	tracetest.CheckSameCalls(t, predicted, tracetest.Trace(t, target.Ranks, each))
	return prediction
}

func root(ranks int) int { return int(math.Round(math.Sqrt(float64(ranks)))) }

func TestTheSlidesExample(t *testing.T) {
	f, err := solve([]Grid{{4, 4}, {5, 5}, {6, 6}, {7, 7}}, []int64{13, 21, 31, 43}, Grid{10, 10})
	if err != nil || f.on(Grid{10, 10}).RatString() != "91" || f.String() != "xy - x + 1" {
		t.Errorf("%v, %v", f, err)
	}
	checkPredicts(t, Target{Ranks: 100}, func(r *tracetest.Rank) {
		value := r.Size - root(r.Size) + 1
		if r.Rank == 0 {
			r.At(2).Call("Send", value, value, value)
		}
		if r.Rank == value {
			r.At(3).Call("Recv", 0, value, value)
		}
	}, 16, 25, 36, 49)
}

func TestStencilsAreEqualCallForCall(t *testing.T) {
	chance := rand.New(rand.NewPCG(1, 2))
	toss := func() bool { return chance.IntN(2) == 0 }
	for _, grids := range [][]Grid{ // the last is the target
		{{3}, {4}, {6}, {15}},
		{{2, 2}, {3, 3}, {4, 4}, {6, 6}},
		{{4, 4}, {5, 5}, {6, 6}, {10, 10}},
		{{2, 4}, {4, 4}, {4, 8}, {8, 8}, {8, 16}},
		{{4, 3}, {4, 4}, {5, 4}, {6, 5}, {8, 6}},
		{{3, 4}, {3, 6}, {3, 8}, {3, 20}},
		{{6, 3}, {8, 4}, {10, 5}, {16, 8}},
		{{2, 2, 2}, {3, 3, 3}, {4, 4, 4}, {5, 5, 5}},
		{{3, 3, 3}, {3, 3, 4}, {3, 4, 4}, {4, 4, 5}, {4, 5, 6}},
	} {
		for range 3 {
			stencil := tracetest.Stencil{Steps: 3, Periodic: toss(), Conditions: toss(), Nonblocking: toss(), OneSite: toss(), Corners: toss(), Lines: toss()}
			if toss() {
				stencil.Cells = 240
			}
			var sizes []int
			for _, grid := range grids {
				sizes = append(sizes, grid.ranks())
			}
			t.Run(fmt.Sprintf("%v%+v", grids, stencil), func(t *testing.T) {
				prediction := checkPredicts(t, Target{Ranks: sizes[len(sizes)-1]}, func(r *tracetest.Rank) {
					_, program := stencil.On(grids[slices.Index(sizes, r.Size)]...)
					program(r)
				}, sizes[:len(sizes)-1]...)
				if !slices.Equal(prediction.Grid, grids[len(grids)-1]) {
					t.Errorf("the grid is %v", prediction.Grid)
				}
			})
		}
	}
}

func sweeps(r *tracetest.Rank) {
	x := root(r.Size)
	for range 5 {
		for _, way := range [][2]int{{1, 1}, {-1, 1}, {1, -1}, {-1, -1}} {
			pass := func(line int, call string, sign int) {
				for axis, stride := range []int{1, x} {
					if at := r.Rank/stride%x + sign*way[axis]; at >= 0 && at < x {
						r.At(line+axis).Call(call, r.Rank+sign*way[axis]*stride, axis, 80)
					}
				}
			}
			pass(2, "Recv", -1)
			r.Compute(time.Millisecond)
			pass(4, "Send", 1)
		}
	}
}

func TestOtherRegularPatterns(t *testing.T) {
	for name, c := range map[string]struct {
		sizes   []int // the last is the target
		program program
	}{
		"sweeps": {[]int{9, 16, 25, 64}, sweeps},
		"shifts": {[]int{4, 5, 8, 21}, func(r *tracetest.Rank) {
			for range 3 {
				for by := 1; by < r.Size; by++ {
					r.At(2).Exchange((r.Rank+by)%r.Size, (r.Rank+r.Size-by)%r.Size, by, 8)
				}
				r.At(3).Call("Barrier", journal.PeerNone, 0, 0)
			}
		}},
		"halves": {[]int{4, 8, 12, 30}, func(r *tracetest.Rank) {
			if r.Rank < r.Size/2 {
				r.At(2).Call("Send", r.Rank+r.Size/2, r.Rank, 8*(r.Rank+1))
			} else {
				r.At(3).Call("Recv", r.Rank-r.Size/2, r.Rank-r.Size/2, 1000)
			}
		}},
		"transpose": {[]int{9, 16, 25, 49}, func(r *tracetest.Rank) {
			if x := root(r.Size); r.Rank%x != r.Rank/x {
				r.Exchange(r.Rank%x*x+r.Rank/x, r.Rank%x*x+r.Rank/x, 0, 8)
			}
		}},
		"each root in turn": {[]int{3, 4, 6, 11}, func(r *tracetest.Rank) {
			for root := range r.Size {
				r.Call("Bcast", root, 0, 4*r.Size)
			}
		}},
		"rounded sizes": {[]int{3, 7, 9, 13}, func(r *tracetest.Rank) { r.Call("Allgather", journal.PeerNone, 0, 8*(10000/r.Size)) }},
		"sites that differ between builds": {[]int{3, 4, 6, 9}, func(r *tracetest.Rank) {
			for step := range 6 {
				r.At(10*r.Size+step%(1+r.Size%2)).Exchange((r.Rank+1)%r.Size, (r.Rank+r.Size-1)%r.Size, 0, 8)
			}
		}},
	} {
		t.Run(name, func(t *testing.T) { checkPredicts(t, Target{Ranks: c.sizes[3]}, c.program, c.sizes[:3]...) })
	}
}

func TestWhatDoesNotFitIsRefused(t *testing.T) {
	square := func(r *tracetest.Rank) {
		_, program := tracetest.Stencil{Steps: 2, Cells: 120}.On(root(r.Size), root(r.Size))
		program(r)
	}
	for _, c := range []struct {
		want    string
		sizes   []int
		program program
	}{
		{"MPI_Sendrecv at app.c:5", []int{4, 8, 16, 32}, func(r *tracetest.Rank) {
			r.At(4).Call("Barrier", journal.PeerNone, 0, 0)
			for bit := 1; bit < r.Size; bit *= 2 {
				r.At(5).Exchange(r.Rank^bit, r.Rank^bit, 0, 8)
			}
		}},
		{"size of MPI_Bcast at app.c:6", []int{4, 8, 16, 32, 64}, func(r *tracetest.Rank) { r.At(6).Call("Bcast", 0, 0, bits.Len(uint(r.Size))) }},
		{"size of MPI_Bcast at app.c:90", []int{9, 16, 25, 36}, func(r *tracetest.Rank) {
			square(r)
			r.At(90).Call("Bcast", 0, 0, r.Size*r.Size*r.Size%101)
		}},
		{"MPI_Barrier at app.c:7", []int{2, 3, 4, 5}, func(r *tracetest.Rank) {
			if r.Size > 3 {
				r.At(7).Call("Barrier", journal.PeerNone, 0, 0)
			}
		}},
		{"no whole number", []int{9, 16, 25, 49}, square},
		{"--grid", []int{9, 16, 25, 48}, square},
		{"add a larger trace", []int{4, 9, 36}, square},
		{"three or four sizes", []int{9, 16}, square},
		{"MPI_Send at app.c:8", []int{3, 4, 5, 9}, func(r *tracetest.Rank) { r.At(8).Call("Send", 0, 0, 8*(6-r.Size)) }},
	} {
		last := len(c.sizes) - 1
		if _, _, err := predict(t, Target{Ranks: c.sizes[last]}, c.program, c.sizes[:last]...); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("want %q, got %v", c.want, err)
		}
	}
}

func TestAGridThatIsGivenSettlesTheTarget(t *testing.T) {
	checkPredicts(t, Target{48, Grid{8, 6}}, func(r *tracetest.Rank) {
		x := map[int]int{9: 3, 16: 4, 25: 5, 48: 8}[r.Size]
		_, program := tracetest.Stencil{Steps: 2, Periodic: true, Lines: true}.On(x, r.Size/x)
		program(r)
	}, 9, 16, 25)
}

func TestWildcardsThatFollowNoRuleStayOpen(t *testing.T) {
	predicted, prediction, err := predict(t, Target{Ranks: 20}, func(r *tracetest.Rank) {
		for step := range uint64(5) {
			for _, worker := range rand.New(rand.NewPCG(step, 0)).Perm(r.Size - 1) {
				if r.Rank == 0 {
					r.At(2).ReceiveAny(1+worker, 0, 8)
				}
				if r.Rank == 1+worker {
					r.At(3).Call("Send", 0, 0, 8)
				}
			}
			r.At(4).Call("Barrier", journal.PeerNone, 0, 0)
		}
	}, 4, 6, 8)
	if err != nil {
		t.Fatal(err)
	}
	if counts := predicted.Count(nil); counts.Receives != 5*19 || !strings.Contains(strings.Join(prediction.Notes, ""), "MPI_Recv at app.c:2") {
		t.Errorf("%+v, %q", counts, prediction.Notes)
	}
}

func TestEachOfTheFourCurvesIsFound(t *testing.T) {
	for name, seconds := range map[string]func(n float64) float64{
		"constant":              func(float64) float64 { return 0.1 },
		"linear":                func(n float64) float64 { return 0.1 + n/100 },
		"inverse":               func(n float64) float64 { return 2 / n },
		"inverse plus constant": func(n float64) float64 { return 0.1 + 2/n },
	} {
		predicted, prediction, err := predict(t, Target{Ranks: 64}, func(r *tracetest.Rank) {
			for range 10 {
				jitter := 1 + 0.002*float64(r.Size%3-1)
				r.Compute(time.Duration(jitter * seconds(float64(r.Size)) * float64(time.Second)))
				r.Call("Barrier", journal.PeerNone, 0, 0)
			}
		}, 4, 8, 12, 16)
		if err != nil {
			t.Fatal(err)
		}
		if !strings.HasSuffix(prediction.Curves[0], ": "+name) || math.Abs(predicted.Duration.Seconds()/(10*seconds(64))-1) > 0.02 {
			t.Errorf("%s: %q gives %v", name, prediction.Curves, predicted.Duration)
		}
	}
}
