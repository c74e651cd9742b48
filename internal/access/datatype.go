package access

// The constructors of datatypes, as shim/wrappers/file_views.h numbers them.
const (
	gapless = iota
	duplicate
	resized
	contiguous
	vector
	hvector
	indexed
	hindexed
	indexedBlock
	hindexedBlock
	structure
	subarray
	darray
)

// tile is one element of a datatype.
type tile struct {
	ranges []Range
	extent int64
}

func (t *tile) isDense() bool {
	return len(t.ranges) == 1 && t.ranges[0].End-t.ranges[0].Start == t.extent
}

// flattener turns a View's Type into a tile.
type flattener struct {
	words   []int64
	steps   int // that are left
	damaged bool
}

func (f *flattener) step() bool {
	f.steps--
	return f.steps >= 0 && !f.damaged
}

// word returns one of a type's numbers, which a damaged record may lack.
func (f *flattener) word(words []int64, i int64) int64 {
	if f.damaged = f.damaged || i < 0 || i >= int64(len(words)); f.damaged {
		return 0
	}
	return words[i]
}

func (f *flattener) take(count int64) (taken []int64) {
	if f.damaged = f.damaged || count < 0 || count > int64(len(f.words)); !f.damaged {
		taken, f.words = f.words[:count], f.words[count:]
	}
	return taken
}

// add appends count elements of a part, the first of them at a byte.
func (f *flattener) add(whole *tile, part tile, count, at int64) {
	ranges := part.ranges
	if part.isDense() && count > 0 {
		ranges, count = []Range{{ranges[0].Start, ranges[0].Start + count*part.extent}}, 1
	}
	for ; count > 0 && len(ranges) > 0 && f.step(); count, at = count-1, at+part.extent {
		f.steps -= len(ranges) - 1
		for _, r := range ranges {
			if last := len(whole.ranges) - 1; last >= 0 && whole.ranges[last].End == at+r.Start {
				whole.ranges[last].End = at + r.End
			} else {
				whole.ranges = append(whole.ranges, Range{at + r.Start, at + r.End})
			}
		}
	}
}

func (f *flattener) next(depth int) (whole tile) {
	const headerWords, deepest = 6, 1000
	header := f.take(headerWords)
	if f.damaged = f.damaged || depth > deepest; !f.step() {
		return whole
	}
	constructor, size, first := header[0], header[1], header[2]
	arguments := f.take(header[4])
	argument := func(i int64) int64 { return f.word(arguments, i) }
	var part tile
	if constructor != gapless && constructor != structure {
		part = f.next(depth + 1)
	}
	unit := part.extent
	if constructor == hvector || constructor == hindexed || constructor == hindexedBlock || constructor == structure {
		unit = 1
	}
	switch constructor {
	case gapless:
		if size > 0 {
			whole.ranges = []Range{{first, first + size}}
		}
	case duplicate, resized:
		whole = part
	case contiguous:
		f.add(&whole, part, argument(0), 0)
	case subarray, darray:
		whole = f.array(constructor, argument, part)
	case vector, hvector, indexed, hindexed, indexedBlock, hindexedBlock, structure:
		for i, count := int64(0), argument(0); i < count && f.step(); i++ {
			switch constructor {
			case vector, hvector:
				f.add(&whole, part, argument(1), i*argument(2)*unit)
			case indexedBlock, hindexedBlock:
				f.add(&whole, part, argument(1), argument(2+i)*unit)
			case structure:
				part = f.next(depth + 1)
				fallthrough
			default:
				f.add(&whole, part, argument(1+i), argument(1+count+i)*unit)
			}
		}
	default:
		f.damaged = true
	}
	whole.extent = header[3]
	return whole
}

// array builds a subarray or a distributed array from its fastest dimension outwards.
func (f *flattener) array(constructor int64, argument func(int64) int64, row tile) tile {
	first, lists := int64(1), int64(3) // sizes, subsizes and starts
	if constructor == darray {
		first, lists = 3, 4 // sizes, distributions, blocks and processes
	}
	dimensions := argument(first - 1)
	isFortran := argument(first+lists*dimensions) != 0
	for i := int64(0); i < dimensions && f.step(); i++ {
		d := dimensions - 1 - i
		if isFortran {
			d = i
		}
		of := func(list, d int64) int64 { return argument(first + list*dimensions + d) }
		whole := tile{extent: of(0, d) * row.extent}
		if constructor == subarray {
			f.add(&whole, row, of(1, d), of(2, d)*row.extent)
		} else {
			// The grid of processes is in C's order, whatever the array's.
			coordinate := argument(1)
			for later := d + 1; later < dimensions && f.step(); later++ {
				coordinate /= max(1, of(3, later))
			}
			size, block, processes := of(0, d), of(2, d), max(1, of(3, d))
			for at := coordinate % processes * block; at < size && f.step(); at += processes * block {
				f.add(&whole, row, min(block, size-at), at*row.extent)
			}
		}
		row = whole
	}
	return row
}
