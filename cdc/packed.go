package cdc

import (
	"encoding/binary"
)

// A packed column is a column after prediction, optional run-length coding and
// compression. Each is compressed alone, so that it gets its own code tables.
// Its header is size<<layoutBits | runsFlag | prediction.
const (
	predictionMask = 0b011
	runsFlag       = 0b100
	layoutBits     = 3

	// A value takes ten bytes at most, and its run length one more per value.
	maxBytesPerValue = binary.MaxVarintLen64 + 1
	// Zstandard spends a bit or more on each literal, so from this mean length
	// on, counting runs is likely to be smaller.
	longRun = 8
)

// packer writes packed columns and keeps its buffers between them.
type packer struct {
	effort             Effort
	plain, trial, best []byte
	complement         []int64
}

// column appends values. Fast trusts the likely prediction; Best tries every layout.
func (p *packer) column(dst []byte, values []int64, likely Prediction) []byte {
	if len(values) == 0 {
		return append(dst, 0)
	}
	layout := uint64(likely)
	if hasLongRuns(values, likely) {
		layout |= runsFlag
	}
	p.best = p.pack(p.best[:0], values, layout)
	if p.effort == Best {
		layout = p.improve(values, layout)
	}
	dst = binary.AppendUvarint(dst, uint64(len(p.best))<<layoutBits|layout)
	return append(dst, p.best...)
}

// improve replaces p.best, which has the given layout, with the smallest one.
func (p *packer) improve(values []int64, tried uint64) (best uint64) {
	best = tried
	for _, prediction := range predictions {
		for _, layout := range [...]uint64{uint64(prediction), uint64(prediction) | runsFlag} {
			if layout == tried {
				continue
			}
			if p.trial = p.pack(p.trial[:0], values, layout); len(p.trial) < len(p.best) {
				p.best, p.trial, best = p.trial, p.best, layout
			}
		}
	}
	return best
}

func (p *packer) pack(dst []byte, values []int64, layout uint64) []byte {
	prediction := Prediction(layout & predictionMask)
	if layout&runsFlag != 0 {
		p.plain = appendRuns(p.plain[:0], values, prediction)
	} else {
		p.plain = appendErrors(p.plain[:0], values, prediction)
	}
	return Compress(dst, p.plain, p.effort)
}

// positions appends an ascending subset of 0..n-1, or its complement if that is smaller.
func (p *packer) positions(dst []byte, set []int64, n int) []byte {
	if 2*len(set) <= n {
		return p.column(append(dst, 0), set, Previous)
	}
	p.complement = appendComplement(p.complement[:0], set, n)
	return p.column(append(dst, 1), p.complement, Previous)
}

func appendComplement(dst, set []int64, n int) []int64 {
	dst, missing := extend(dst, n-len(set))
	next, found := int64(0), 0
	for _, member := range set {
		for ; next < member; next++ {
			missing[found] = next
			found++
		}
		next++
	}
	for ; found < len(missing); found++ {
		missing[found] = next
		next++
	}
	return dst
}

func hasLongRuns(values []int64, p Prediction) bool {
	state, previous, budget := p.start(), int64(0), len(values)/longRun
	for _, value := range values {
		if miss := value - state.guess(); miss != previous {
			previous = miss
			if budget--; budget < 0 {
				return false
			}
		}
		state = state.after(value)
	}
	return len(values) >= longRun
}

// appendRuns writes each prediction error once, followed by how often it repeats.
func appendRuns(dst []byte, values []int64, p Prediction) []byte {
	state := p.start()
	for i := 0; i < len(values); {
		first, miss := i, values[i]-state.guess()
		for ; i < len(values) && values[i]-state.guess() == miss; i++ {
			state = state.after(values[i])
		}
		dst = binary.AppendUvarint(binary.AppendVarint(dst, miss), uint64(i-first-1))
	}
	return dst
}
