package smm

import (
	"math"
	"slices"
)

// There are four bins to each doubling of time, up to an hour.
const (
	bins     = 128
	binShift = 21 // keeps a float32's exponent and two bits more
	firstBin = 127 << 2
)

// Histogram counts times in the bins from First on.
type Histogram struct {
	First  int
	Counts []uint64
}

// BinOf returns the bin of a time that is not negative.
func BinOf(time int64) int {
	return int(min(math.Float32bits(float32(time+1))>>binShift-firstBin, bins-1))
}

// BinStart returns the shortest time in a bin.
func BinStart(bin int) float64 {
	return float64(math.Float32frombits(uint32(bin+firstBin)<<binShift)) - 1
}

func histogramOf(counts *[bins]uint64) Histogram {
	first, end := 0, bins
	for first < end && counts[first] == 0 {
		first++
	}
	for first < end && counts[end-1] == 0 {
		end--
	}
	return Histogram{first, slices.Clone(counts[first:end])}
}

// Plus returns the counts of both.
func (h Histogram) Plus(other Histogram) Histogram {
	var counts [bins]uint64
	copy(counts[h.First:], h.Counts)
	for i, count := range other.Counts {
		counts[other.First+i] += count
	}
	return histogramOf(&counts)
}

// Nth estimates the n-th shortest time, counted from 0.
func (h Histogram) Nth(n uint64) float64 {
	for i, count := range h.Counts {
		if n < count {
			start := BinStart(h.First + i)
			return start + (BinStart(h.First+i+1)-start)*(float64(n)+0.5)/float64(count)
		}
		n -= count
	}
	return BinStart(h.First + len(h.Counts))
}
