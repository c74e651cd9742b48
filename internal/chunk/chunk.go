// Package chunk reads and writes append-only files of checksummed chunks. A
// crash costs at most the last chunk, and a reader finds chunks by their headers alone.
package chunk

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"slices"
)

// Key says what a chunk belongs to. The meaning of Kind is up to the file.
type Key struct{ Kind, Rank, Thread uint32 }

// Entry is where a chunk's payload lies.
type Entry struct {
	Key
	Offset int64
	Size   int
	sum    uint32
	source int32 // among the readers of its File
}

// MaxSize is the largest payload, and also the most that one may inflate to.
const MaxSize = 256 << 20

const maxHeader = 4*binary.MaxVarintLen32 + 4 + 2

// ErrDamaged means that stored bytes are not those that were written.
var ErrDamaged = errors.New("damaged data")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Append adds one chunk to dst.
func Append(dst []byte, key Key, payload []byte) []byte {
	start := len(dst)
	for _, field := range []uint32{key.Kind, key.Rank, key.Thread, uint32(len(payload))} {
		dst = binary.AppendUvarint(dst, uint64(field))
	}
	dst = binary.LittleEndian.AppendUint32(dst, crc32.Checksum(payload, castagnoli))
	dst = binary.LittleEndian.AppendUint16(dst, headerSum(dst[start:]))
	return append(dst, payload...)
}

// The offset keeps a run of zero bytes from passing as a chunk.
func headerSum(header []byte) uint16 { return uint16(crc32.Checksum(header, castagnoli)) + 1 }

// File is an opened file of chunks.
type File struct {
	readers []io.ReaderAt
	Entries []Entry
	// Rest counts the bytes after the last whole chunk.
	Rest int64
	// Broken is true if Rest is not what a crash leaves: the beginning of a chunk, or zeros.
	Broken bool
}

// Open reads the headers, up to the first that is cut off or damaged.
func Open(reader io.ReaderAt, size int64) *File {
	file := &File{readers: []io.ReaderAt{reader}, Rest: size}
	var buffer [maxHeader]byte
	for offset := int64(0); offset < size; {
		n, _ := reader.ReadAt(buffer[:min(maxHeader, size-offset)], offset)
		entry, length := parseHeader(buffer[:n])
		file.Broken = length == 0 && !isCutHeader(buffer[:n]) && !isBlank(io.NewSectionReader(reader, offset, size-offset))
		entry.Offset = offset + int64(length)
		if offset = entry.Offset + int64(entry.Size); length == 0 || offset > size {
			break
		}
		file.Entries = append(file.Entries, entry)
		file.Rest = size - offset
	}
	return file
}

func isCutHeader(data []byte) bool {
	for range 4 {
		_, n := binary.Uvarint(data)
		if n <= 0 {
			return n == 0 && len(data) < binary.MaxVarintLen32
		}
		data = data[n:]
	}
	return len(data) < 6
}

// isBlank looks no further than a lost write can reach.
func isBlank(rest io.Reader) bool {
	buffer := make([]byte, 64<<10)
	for range MaxSize / len(buffer) {
		n, err := io.ReadFull(rest, buffer)
		if blank := bytes.Count(buffer[:n], []byte{0}) == n; !blank || err != nil {
			return blank
		}
	}
	return false
}

// Concat returns a File with the chunks of all, in order.
func Concat(files ...*File) *File {
	if len(files) == 1 {
		return &File{readers: files[0].readers, Entries: slices.Clip(files[0].Entries), Rest: files[0].Rest} // they may be millions
	}
	whole := &File{}
	for _, file := range files {
		for _, entry := range file.Entries {
			entry.source += int32(len(whole.readers))
			whole.Entries = append(whole.Entries, entry)
		}
		whole.readers, whole.Rest = append(whole.readers, file.readers...), whole.Rest+file.Rest
	}
	return whole
}

func parseHeader(data []byte) (entry Entry, length int) {
	var fields [4]uint32
	for i := range fields {
		value, n := binary.Uvarint(data[length:])
		if n <= 0 || value > math.MaxUint32 {
			return Entry{}, 0
		}
		fields[i], length = uint32(value), length+n
	}
	if len(data) < length+6 || fields[3] > MaxSize || binary.LittleEndian.Uint16(data[length+4:]) != headerSum(data[:length+4]) {
		return Entry{}, 0
	}
	return Entry{Key: Key{fields[0], fields[1], fields[2]}, Size: int(fields[3]), sum: binary.LittleEndian.Uint32(data[length:])}, length + 6
}

// Read returns a chunk's payload after checking it.
func (f *File) Read(entry Entry) ([]byte, error) {
	payload := make([]byte, entry.Size)
	if n, err := f.readers[entry.source].ReadAt(payload, entry.Offset); n < len(payload) {
		if errors.Is(err, io.EOF) { // which a caller could take for the proper end
			err = fmt.Errorf("%w: the file has shrunk since it was opened", ErrDamaged)
		}
		return nil, err
	}
	if crc32.Checksum(payload, castagnoli) != entry.sum {
		return nil, fmt.Errorf("%w: the chunk at byte %d fails its checksum; copy or save the session again", ErrDamaged, entry.Offset)
	}
	return payload, nil
}
