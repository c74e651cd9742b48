package history

import (
	"container/heap"
	"slices"
	"time"

	"unhang/internal/journal"
)

// feed hands the ranks' events to their readers, the earliest first, so that the two ends of a message come close together.
type feed struct {
	source  Source
	readers []rankReader
	cursors []cursor
	turn    int // how many operations a rank gets at a time
	held    int // how many decoded events it may hold
	spare   int // how many more are left for the ranks that keep running out

	block         journal.Block // only to reuse its memory
	started, size int           // blocks
}

// cursor is a rank's place in its journal.
type cursor struct {
	rank          int
	block, offset int // of the event after those that it holds
	borrowed      int // of the spare events
	shapes        []Shape
	sequence      []uint16
	times         []int64
}

func newFeed(source Source, readers []rankReader, windowSize int) *feed {
	const heldByAll, longestTurn = 1 << 22, 256
	ranks := max(1, len(readers))
	f := &feed{source: source, readers: readers, cursors: make([]cursor, len(readers))}
	f.turn = max(1, min(windowSize/8/ranks, longestTurn))
	f.held = max(64, min(heldByAll, 16*windowSize)/ranks)
	f.spare = f.held * ranks / 2
	for rank := range f.cursors {
		f.cursors[rank].rank = rank
		f.size += source.Blocks[rank]
	}
	return f
}

func (f *feed) done() float64 { return float64(f.started) / float64(max(1, f.size)) }

// read adds about that many operations. It leaves out the ranks that are ahead, unless no others have any.
func (f *feed) read(operations int, ahead []bool) error {
	var due earliest
	for rank := range f.cursors {
		c := &f.cursors[rank]
		if err := f.refill(c); err != nil {
			return err
		}
		if len(c.sequence) > 0 && (ahead == nil || !ahead[rank]) {
			due = append(due, c)
		}
	}
	if len(due) == 0 && ahead != nil {
		return f.read(operations, nil)
	}
	for heap.Init(&due); operations > 0 && len(due) > 0; {
		added, err := f.takeTurn(due[0], min(f.turn, operations))
		if err != nil {
			return err
		}
		operations -= added
		if len(due[0].sequence) == 0 {
			heap.Pop(&due)
		} else {
			heap.Fix(&due, 0)
		}
	}
	return nil
}

// takeTurn stops only before an operation begins, so that a call that fails at once is never seen without its error.
func (f *feed) takeTurn(c *cursor, operations int) (added int, err error) {
	reader := &f.readers[c.rank]
	for len(c.sequence) > 0 && err == nil {
		for i, symbol := range c.sequence {
			shape := &c.shapes[symbol]
			if shape.Begins() {
				if added == operations {
					c.sequence, c.times = c.sequence[i:], c.times[i:]
					return added, nil
				}
				added++
			}
			reader.addEvent(shape, time.Duration(c.times[i])*time.Microsecond)
		}
		c.sequence = nil
		err = f.refill(c)
	}
	return added, err
}

// refill leaves a cursor without events only at the end of its rank's journal.
func (f *feed) refill(c *cursor) error {
	reader := &f.readers[c.rank]
	for len(c.sequence) == 0 && reader.goesOn {
		if c.block == f.source.Blocks[c.rank] {
			f.spare += c.borrowed
			*c = cursor{rank: c.rank}
			reader.finish(f.source.Unsettled(c.rank), len(f.readers))
			return nil
		}
		if err := f.source.ReadBlock(c.rank, c.block, &f.block); err != nil {
			return err
		}
		if c.offset == 0 {
			f.started++
			if err := reader.checkNext(&f.block, len(f.readers)); err != nil {
				return err
			}
		}
		f.lend(c)
		c.take(&f.block, f.held+c.borrowed)
	}
	return nil
}

// lend gives more to a rank each time that it needs a block again. One that all others send to would decode it once for every few of them.
func (f *feed) lend(c *cursor) {
	if c.offset == 0 {
		return
	}
	f.spare += c.borrowed
	c.borrowed = min(f.spare, 2*(f.held+c.borrowed), eventsPerShape*len(f.block.Sequence))
	f.spare -= c.borrowed
}

const eventsPerShape = 8 // by the memory that they take

// take copies a block's next events. With many ranks it takes only a part, and the block is decoded again for the next.
func (c *cursor) take(block *journal.Block, most int) {
	if len(block.Shapes)*eventsPerShape > most {
		most /= eventsPerShape
	}
	end := min(c.offset+most, len(block.Sequence))
	c.sequence = slices.Clone(block.Sequence[c.offset:end])
	c.times = slices.Clone(block.Times[c.offset:end])
	c.shapes = make([]Shape, 0, min(len(block.Shapes), len(c.sequence)))
	symbols := make([]uint16, len(block.Shapes)) // from 1
	for i, symbol := range c.sequence {
		if symbols[symbol] == 0 {
			c.shapes = append(c.shapes, block.Shapes[symbol])
			symbols[symbol] = uint16(len(c.shapes))
		}
		c.sequence[i] = symbols[symbol] - 1
	}
	c.offset = end
	if end == len(block.Sequence) {
		c.block++
		c.offset = 0
	}
}

// earliest is a heap of cursors by the time of their next event.
type earliest []*cursor

func (q *earliest) Len() int           { return len(*q) }
func (q *earliest) Less(i, j int) bool { return (*q)[i].times[0] < (*q)[j].times[0] }
func (q *earliest) Swap(i, j int)      { (*q)[i], (*q)[j] = (*q)[j], (*q)[i] }
func (q *earliest) Push(c any)         { *q = append(*q, c.(*cursor)) }

func (q *earliest) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
