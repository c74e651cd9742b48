package agent

import (
	"slices"

	"unhang/internal/access"
)

// streamBuffer joins the two ends of a buffered stream. Bytes that the program puts reach the file at some time
// up to the flush, and bytes that it gets left the file at the fill, so each access spans both events.
type streamBuffer struct {
	flushed int64
	puts    []access.Record // Offset counts the bytes that were put before
	fills   []access.Record
}

func (b *streamBuffer) put(put access.Record) {
	put.Offset = b.flushed + put.Length
	for len(b.puts) > 0 && b.puts[len(b.puts)-1].Offset >= put.Offset {
		b.puts = b.puts[:len(b.puts)-1]
	}
	b.puts, b.fills = append(b.puts, put), b.fills[:0]
}

// flush shares the bytes out among the lines that put them.
func (b *streamBuffer) flush(flush access.Record, empties bool, add func(access.Record)) {
	write := flush
	write.Kind = access.Write
	write.Flags |= access.Buffered
	for left := flush.Length; left > 0; left -= write.Length {
		for len(b.puts) > 1 && b.puts[1].Offset <= b.flushed {
			b.puts = b.puts[1:]
		}
		if write.Length = left; len(b.puts) > 1 {
			write.Length = min(left, b.puts[1].Offset-b.flushed)
		}
		if len(b.puts) > 0 {
			write.Origin, write.Begin = b.puts[0].Origin, b.puts[0].Begin
		}
		add(write)
		write.Offset, b.flushed = write.Offset+write.Length, b.flushed+write.Length
	}
	if empties {
		b.puts = nil
	}
}

// fill keeps the first two and the latest: a get starts in what the last one left, or else in a fill of its own.
func (b *streamBuffer) fill(fill access.Record) {
	const most = 3
	if fill.Length > 0 {
		b.fills = append(b.fills[:min(len(b.fills), most-1)], fill)
	}
}

func (b *streamBuffer) get(read access.Record) access.Record {
	read.Kind, read.Flags = access.Read, access.Buffered
	for _, fill := range slices.Backward(b.fills) {
		if fill.Offset <= read.Offset && read.Offset < fill.Offset+fill.Length {
			read.Begin = fill.Begin
			break
		}
	}
	b.fills = slices.Delete(b.fills, 0, max(0, len(b.fills)-1))
	return read
}
