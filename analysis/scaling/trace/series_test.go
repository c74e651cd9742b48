package trace

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// patterned draws numbers that repeat and drift in stretches, as fields do.
func patterned(t *rapid.T) (values []int64) {
	for range rapid.IntRange(1, 4).Draw(t, "stretches") {
		pattern, step := rapid.SliceOfN(rapid.Int64Range(-5, 5), 1, 6).Draw(t, "pattern"), rapid.Int64Range(-2, 2).Draw(t, "step")
		for i := range rapid.IntRange(1, 40).Draw(t, "length") {
			values = append(values, pattern[i%len(pattern)]+int64(i/len(pattern))*step)
		}
	}
	return slices.Repeat(values, rapid.IntRange(1, 3).Draw(t, "cycles"))
}

func TestASeriesGivesItsNumbersBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := patterned(t)
		series, n, sum := SeriesOf(values), int64(len(values)), int64(0)
		if got := series.First(n); !slices.Equal(got, values) {
			t.Fatalf("%+v gives %v", series, got)
		}
		for i, value := range values {
			if sum += value; series.Sum(int64(i+1)) != sum {
				t.Fatalf("the first %d of %+v add up to %d, not %d", i+1, series, sum, series.Sum(int64(i+1)))
			}
		}
		if least, greatest := series.Bounds(n); least > slices.Min(values) || greatest < slices.Max(values) {
			t.Fatalf("%+v is not within %d and %d", series, least, greatest)
		}
		for i, got := range series.Map(n, func(v int64) int64 { return v * v }).First(n) {
			if got != values[i]*values[i] {
				t.Fatalf("the square of number %d is %d", i, got)
			}
		}
	})
}

func TestAListGivesItsRanksBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var ranks []int
		for _, value := range patterned(t) {
			ranks = append(ranks, int(value)+100)
		}
		if got := slices.Collect(ListOf(ranks).All()); !slices.Equal(got, ranks) {
			t.Fatalf("%v gives %v", ranks, got)
		}
		ranks = slices.Compact(slices.Sorted(slices.Values(ranks)))
		list := ListOf(ranks)
		for rank := range 200 {
			if list.Contains(rank) != slices.Contains(ranks, rank) {
				t.Fatalf("%v is wrong about %d", list, rank)
			}
		}
	})
}

func TestTheInteriorOfAGridIsOneBox(t *testing.T) {
	var interior []int
	for rank := range 1000 {
		if x, y, z := rank%10, rank/10%10, rank/100; min(x, y, z) > 0 && max(x, y, z) < 9 {
			interior = append(interior, rank)
		}
	}
	if got := ListOf(interior).String(); got != "111-118 (8 times, 10 apart) (8 times, 100 apart)" {
		t.Error(got)
	}
}

func TestDrawsAddUpToTheRecordedTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		times := rapid.SliceOfN(rapid.Float32Range(0, 1e6), 1, 300).Draw(t, "times")
		timing := Timing{Histogram: histogramOf(times), Runs: int64(len(times)), Stagger: rapid.Float64Range(0, 1).Draw(t, "stagger")}
		var drawn, recorded float64
		for k, time := range times {
			drawn, recorded = drawn+timing.Draw(int64(k), 3, 7), recorded+float64(time)
		}
		if len(timing.Histogram) > mostBins || math.Abs(drawn-recorded) > 1e-6*(1+recorded) {
			t.Fatalf("%+v gives %v, want %v", timing, drawn, recorded)
		}
	})
}
