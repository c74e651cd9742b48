package order

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"slices"

	"unhang/cdc"
	"unhang/internal/chunk"
)

// Reader gives access to the order of all ranks of a job. It is not safe for concurrent use.
type Reader struct {
	file *chunk.File
	// sorted has the places of the file's entries, by their keys. A job may have had a million threads.
	sorted  []int32
	threads map[uint32][]uint32
	implied map[chunk.Key][]int32
	cuts    Cuts
	coder   coder
	encoder Encoder
}

// NewReader indexes a file of chunks.
func NewReader(file *chunk.File) *Reader {
	r := &Reader{file: file, sorted: make([]int32, len(file.Entries)), threads: map[uint32][]uint32{}, implied: map[chunk.Key][]int32{}}
	for i := range r.sorted {
		r.sorted[i] = int32(i)
	}
	slices.SortFunc(r.sorted, func(a, b int32) int { return cmp.Or(r.compare(a, file.Entries[b].Key), cmp.Compare(a, b)) })
	for _, place := range r.sorted {
		key := file.Entries[place].Key
		if threads := r.threads[key.Rank]; len(threads) == 0 || threads[len(threads)-1] != key.Thread {
			r.threads[key.Rank] = append(threads, key.Thread)
		}
	}
	return r
}

func (r *Reader) compare(place int32, key chunk.Key) int {
	own := r.file.Entries[place].Key
	return cmp.Or(cmp.Compare(own.Rank, key.Rank), cmp.Compare(own.Thread, key.Thread), cmp.Compare(own.Kind, key.Kind))
}

func (r *Reader) chunksOf(key chunk.Key) (chunks []chunk.Entry) {
	at, _ := slices.BinarySearchFunc(r.sorted, key, r.compare)
	for ; at < len(r.sorted) && r.compare(r.sorted[at], key) == 0; at++ {
		chunks = append(chunks, r.file.Entries[r.sorted[at]])
	}
	return chunks
}

// Threads returns the identities of a rank's threads.
func (r *Reader) Threads(rank int) []uint32 { return r.threads[uint32(rank)] }

// Cursor reads one lane from its start.
type Cursor struct {
	reader  *Reader
	key     chunk.Key
	chunks  []chunk.Entry
	late    []Choice
	implied []int32
	read    int64
	choices []Choice
	cutter  *cutter
}

// Cursor returns a cursor on a thread's lane.
func (r *Reader) Cursor(rank int, thread uint32, lane Lane) *Cursor {
	key := chunk.Key{Kind: uint32(lane), Rank: uint32(rank), Thread: thread}
	cursor := &Cursor{reader: r, key: key, chunks: r.chunksOf(key), implied: r.implied[key]}
	if cut, restricted := r.Cut(rank, thread); restricted {
		cursor.cutter = &cutter{Cut: cut, lane: lane}
	}
	return cursor
}

// Next returns the next choices, which are valid until the following call, or io.EOF.
func (c *Cursor) Next() ([]Choice, error) {
	if c.cutter != nil {
		return c.cutter.next(c.nextChunk)
	}
	return c.nextChunk()
}

func (c *Cursor) nextChunk() ([]Choice, error) {
	if len(c.chunks) == 0 {
		return nil, io.EOF
	}
	lane := Lane(c.key.Kind)
	payload, err := c.reader.file.Read(c.chunks[0])
	if err == nil && lane == Matches && c.read == 0 {
		c.late, err = c.reader.All(int(c.key.Rank), c.key.Thread, Late)
		slices.SortFunc(c.late, func(a, b Choice) int { return cmp.Compare(a.Value, b.Value) })
	}
	if err != nil {
		return nil, err
	}
	if c.choices, err = c.reader.coder.decode(c.choices[:0], lane, payload); err != nil {
		return nil, err
	}
	c.implied = swapSources(c.choices, c.implied)
	for ; len(c.late) > 0 && c.late[0].Value <= c.read+int64(len(c.choices)); c.late = c.late[1:] {
		if late := c.late[0]; late.Value > c.read {
			c.choices[late.Value-c.read-1] = Choice{A: late.A, B: late.B}
		}
	}
	c.chunks, c.read = c.chunks[1:], c.read+int64(len(c.choices))
	return c.choices, nil
}

// Each calls visit with a lane's choices, a chunk at a time.
func (r *Reader) Each(rank int, thread uint32, lane Lane, visit func([]Choice)) error {
	for cursor := r.Cursor(rank, thread, lane); ; {
		choices, err := cursor.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		visit(choices)
	}
}

// All returns a whole lane.
func (r *Reader) All(rank int, thread uint32, lane Lane) (all []Choice, err error) {
	err = r.Each(rank, thread, lane, func(choices []Choice) { all = append(all, choices...) })
	return all, err
}

// Compact writes the order again in as few chunks as possible, and compresses them harder.
// A rank that has no Delta gets its senders.
func (r *Reader) Compact(w io.Writer, deltas map[int]Delta) (err error) {
	for _, rank := range slices.Sorted(maps.Keys(r.threads)) {
		for _, thread := range r.threads[rank] {
			for lane := range lanes {
				if key := (chunk.Key{Kind: uint32(lane), Rank: rank, Thread: thread}); key == mainMatches(rank) {
					err = r.CompactMatches(w, int(rank), deltas[int(rank)])
				} else {
					err = r.compactLane(w, key, nil)
				}
				if err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (r *Reader) compactLane(w io.Writer, key chunk.Key, implied []int32) error {
	if Lane(key.Kind) == Late {
		return nil // reading Matches has applied it
	}
	// A replay holds one decoded chunk per lane and rank.
	const chunkChoices = 1 << 17
	var pending []Choice
	var writeErr error
	flush := func(count int) {
		if writeErr == nil {
			_, writeErr = w.Write(r.encoder.appendLane(nil, key, pending[:count], cdc.Best))
		}
		pending = slices.Delete(pending, 0, count)
	}
	err := r.Each(int(key.Rank), key.Thread, Lane(key.Kind), func(choices []Choice) {
		implied = swapSources(choices, implied)
		for pending = append(pending, choices...); len(pending) > chunkChoices; {
			flush(chunkChoices)
		}
	})
	if n := len(pending); Lane(key.Kind) == Checks && n > 0 {
		last := pending[n-1]
		pending = append(slices.DeleteFunc(pending[:n-1], func(check Choice) bool { return check.Value%CheckEvery != 0 }), last)
	}
	flush(len(pending))
	return cmp.Or(err, writeErr)
}
