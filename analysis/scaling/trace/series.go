package trace

import "slices"

// Series is the numbers that a field takes on one rank, one for each time that its node runs.
// After its last piece it starts again, with Drift added. The zero Series is all zeros.
type Series struct {
	Pieces []Piece
	Drift  int64
}

// Piece repeats its Values for Length numbers, and adds Step at each repetition.
type Piece struct {
	Values       []int64
	Step, Length int64
}

// Constant returns the series of one number.
func Constant(value int64) Series {
	return Series{Pieces: []Piece{{Values: []int64{value}, Length: 1}}}
}

// SeriesOf compresses numbers. Those that repeat give the same Series however often they do.
func SeriesOf(values []int64) Series {
	if len(values) == 0 {
		return Series{}
	}
	if !slices.ContainsFunc(values, func(value int64) bool { return value != values[0] }) {
		return Constant(values[0])
	}
	if period := periodOf(values); 2*period <= len(values) {
		return Series{piecesOf(values[:period]), values[period] - values[0]}
	}
	return Series{Pieces: piecesOf(values)}
}

// periodOf returns the shortest period of the differences, from their longest border.
func periodOf(values []int64) int {
	difference := func(i int32) int64 { return values[i+1] - values[i] }
	borders := make([]int32, len(values)-1)
	for i := int32(1); int(i) < len(borders); i++ {
		border := borders[i-1]
		for border > 0 && difference(i) != difference(border) {
			border = borders[border-1]
		}
		if difference(i) == difference(border) {
			border++
		}
		borders[i] = border
	}
	return len(borders) - int(borders[len(borders)-1])
}

func piecesOf(values []int64) (pieces []Piece) {
	literal := 0
	flush := func(end int) {
		if rest := values[literal:end]; len(rest) > 1 && reach(rest, 1) == len(rest) {
			pieces = append(pieces, Piece{[]int64{rest[0]}, rest[1] - rest[0], int64(len(rest))})
		} else if len(rest) > 0 {
			pieces = append(pieces, Piece{Values: slices.Clone(rest), Length: int64(len(rest))})
		}
	}
	for i := 0; i < len(values); {
		period, length := bestRepeat(values[i:])
		if period == 0 {
			i++
			continue
		}
		flush(i)
		pieces = append(pieces, Piece{slices.Clone(values[i : i+period]), values[i+period] - values[i], int64(length)})
		i += length
		literal = i
	}
	flush(len(values))
	return pieces
}

// bestRepeat finds the piece that saves most at the start of the values, if any is worth its header.
func bestRepeat(values []int64) (period, length int) {
	const longestPeriod, leastSaving = 32, 6
	saving := leastSaving - 1
	for p := 1; p <= longestPeriod && 2*p <= len(values) && length < len(values); p++ {
		if l := reach(values, p); l >= 2*p && l-p > saving {
			period, length, saving = p, l, l-p
		}
	}
	return period, length
}

func reach(values []int64, period int) int {
	end, step := period+1, values[period]-values[0]
	for end < len(values) && values[end]-values[end-period] == step {
		end++
	}
	return end
}

// Cycle returns after how many numbers the series starts again.
func (s Series) Cycle() (length int64) {
	for _, piece := range s.Pieces {
		length += piece.Length
	}
	return max(1, length)
}

// Fixed returns the series' only number, if it has only one.
func (s Series) Fixed() (value int64, fixed bool) {
	if len(s.Pieces) == 0 {
		return 0, true
	}
	return s.Pieces[0].Values[0], s.Drift == 0 && len(s.Pieces) == 1 && s.Pieces[0].Length == 1
}

// Equal reports whether both are written alike.
func (s Series) Equal(other Series) bool {
	return s.Drift == other.Drift && slices.EqualFunc(s.Pieces, other.Pieces, func(a, b Piece) bool {
		return a.Step == b.Step && a.Length == b.Length && slices.Equal(a.Values, b.Values)
	})
}

// Cursor reads a Series.
type Cursor struct {
	Series
	piece         int
	index, offset int64
}

// Next returns the next number.
func (c *Cursor) Next() int64 {
	if len(c.Pieces) == 0 {
		return 0
	}
	piece := &c.Pieces[c.piece]
	value := piece.Values[0] + c.offset
	if period := int64(len(piece.Values)); c.index > 0 {
		value = piece.Values[c.index%period] + c.index/period*piece.Step + c.offset
	}
	if c.index++; c.index == piece.Length {
		if c.index, c.piece = 0, c.piece+1; c.piece == len(c.Pieces) {
			c.piece, c.offset = 0, c.offset+c.Drift
		}
	}
	return value
}

// First returns the first n numbers.
func (s Series) First(n int64) []int64 {
	values, cursor := make([]int64, n), Cursor{Series: s}
	for i := range values {
		values[i] = cursor.Next()
	}
	return values
}

// Sum adds up the first n numbers.
func (s Series) Sum(n int64) int64 {
	within := func(n int64) (sum int64) {
		for _, piece := range s.Pieces {
			length, period := min(n, piece.Length), int64(len(piece.Values))
			for i, value := range piece.Values[:min(length, period)] {
				times := (length - int64(i) + period - 1) / period
				sum += times*value + times*(times-1)/2*piece.Step
			}
			n -= length
		}
		return sum
	}
	cycle := s.Cycle()
	cycles, rest := n/cycle, n%cycle
	return cycles*within(cycle) + within(rest) + s.Drift*(cycles*(cycles-1)/2*cycle+cycles*rest)
}

// Bounds returns numbers between which the first n lie.
func (s Series) Bounds(n int64) (least, greatest int64) {
	least, _ = s.Fixed()
	greatest = least
	for _, piece := range s.Pieces {
		for i, value := range piece.Values {
			last := value + max(0, piece.Length-1-int64(i))/int64(len(piece.Values))*piece.Step
			least, greatest = min(least, value, last), max(greatest, value, last)
		}
	}
	drift := max(0, n-1) / s.Cycle() * s.Drift
	return least + min(0, drift), greatest + max(0, drift)
}

// Map returns a series whose first n numbers are those of s, changed.
func (s Series) Map(n int64, change func(int64) int64) Series {
	if value, fixed := s.Fixed(); fixed {
		return Constant(change(value))
	}
	values := s.First(s.distinctPrefix(n))
	for i := range values {
		values[i] = change(values[i])
	}
	return SeriesOf(values)
}

// distinctPrefix returns how many of the first n numbers it takes to tell all of them.
func (s Series) distinctPrefix(n int64) int64 {
	if s.Drift == 0 {
		return min(n, 2*s.Cycle())
	}
	return n
}

func (s Series) plus(offset int64) Series {
	s.Pieces = slices.Clone(s.Pieces)
	for i := range s.Pieces {
		values := slices.Clone(s.Pieces[i].Values)
		for k := range values {
			values[k] += offset
		}
		s.Pieces[i].Values = values
	}
	return s
}

// size is about how many numbers it takes to write the series.
func (s Series) size() (numbers int) {
	for _, piece := range s.Pieces {
		numbers += 2 + len(piece.Values)
	}
	return numbers
}

// CommonCycle returns the least common multiple of two lengths.
func CommonCycle(a, b int64) int64 { return a / gcd(a, b) * b }

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
