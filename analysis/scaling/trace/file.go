package trace

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"

	"unhang/cdc"
	"unhang/internal/chunk"
)

// Format is the version of the file that this release writes.
const Format = 1

// Magic is how a trace file starts. The format and a line break follow.
const Magic = "unhang trace "

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Encode returns the contents of the trace's file.
func (t *Trace) Encode() ([]byte, error) {
	c := &coder{}
	if c.trace(t); len(c.data) > chunk.MaxSize {
		return nil, fmt.Errorf("the trace takes more than the %d MiB that a file holds, because the job is long and irregular; record a shorter run", chunk.MaxSize>>20)
	}
	return seal(c.data), nil
}

func seal(body []byte) []byte {
	file := cdc.Compress(fmt.Appendf(nil, "%s%d\n", Magic, Format), body, cdc.Best)
	return binary.LittleEndian.AppendUint32(file, crc32.Checksum(file, castagnoli))
}

// Decode is the inverse of Encode. Its errors continue a sentence that starts with the file's name.
func Decode(file []byte) (*Trace, error) {
	rest, isTrace := bytes.CutPrefix(file, []byte(Magic))
	if !isTrace && bytes.HasPrefix([]byte(Magic), file) {
		return nil, damaged("it is cut off")
	} else if !isTrace {
		return nil, errors.New("is not a trace; `unhang trace SESSION -o FILE` writes one")
	}
	version, rest, _ := bytes.Cut(rest, []byte("\n"))
	format, _ := strconv.Atoi(string(version))
	if format > Format {
		return nil, fmt.Errorf("is a trace of format %d, and this unhang reads up to %d; use a newer unhang", format, Format)
	}
	end := len(file) - 4
	if format < 1 || len(rest) < 4 || crc32.Checksum(file[:end], castagnoli) != binary.LittleEndian.Uint32(file[end:]) {
		return nil, damaged("it is cut off or fails its checksum")
	}
	body, err := cdc.Decompress(nil, rest[:len(rest)-4], chunk.MaxSize)
	if err != nil {
		return nil, damaged("it does not decompress")
	}
	c, t := &coder{data: body, reading: true}, &Trace{}
	c.trace(t)
	if c.require(len(c.data) == 0, "bytes after its end"); c.fault != "" {
		return nil, damaged("it has " + c.fault)
	}
	if err := t.checkSize(); err != nil {
		return nil, err
	}
	return t, nil
}

func damaged(why string) error {
	return fmt.Errorf("holds %w: %s; copy it again, or write it again with `unhang trace SESSION -o FILE`", chunk.ErrDamaged, why)
}
