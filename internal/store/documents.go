package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"unhang/cdc"
	"unhang/internal/chunk"
	"unhang/internal/spool"
	"unhang/internal/wording"
)

func (s *storage) readJSON(name string, value any) error { return s.readJSONOfRanks(name, value, 0) }

// readJSONOfRanks is for a file that describes each rank of a job.
func (s *storage) readJSONOfRanks(name string, value any, ranks int) error {
	file, err := s.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := readDocument(file)
	if err == nil {
		err = allowanceFor(ranks).spend(text)
	}
	if err == nil {
		err = json.Unmarshal(text, value)
	}
	if err != nil {
		return damaged(name, err)
	}
	if failsChecksum(text) {
		s.doubt(name)
	}
	return nil
}

func readDocument(file fs.File) ([]byte, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > maxDocument {
		return nil, fmt.Errorf("it is larger than %s", wording.Size(maxDocument))
	}
	// A hole in a file costs nothing to make, and reads as zeros, which no JSON has.
	var text bytes.Buffer
	for err == nil {
		before := text.Len()
		_, err = io.CopyN(&text, file, 1<<20)
		if bytes.IndexByte(text.Bytes()[before:], 0) >= 0 || text.Len() > maxDocument {
			return nil, errors.New("it is not JSON")
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return text.Bytes(), err
}

// readOptional leaves value as it is if there is no such file.
func (s *storage) readOptional(name string, value any) error {
	if err := s.readJSON(name, value); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func writeJSON(store spool.Store, name string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return store.Replace(name, append(text, '\n'))
}

func readJSONChunk(file *chunk.File, entry chunk.Entry, value any, left *allowance) error {
	return readJSONChunkIf(func([]byte) bool { return true }, file, entry, value, left)
}

// readJSONChunkIf leaves value as it is unless the text is wanted.
func readJSONChunkIf(wanted func(text []byte) bool, file *chunk.File, entry chunk.Entry, value any, left *allowance) error {
	payload, err := file.Read(entry)
	if err != nil {
		return err
	}
	left.text += mostInflation * int64(entry.Size)
	payload, err = cdc.Decompress(nil, payload, int(min(left.text, chunk.MaxSize)))
	if err == nil && !wanted(payload) {
		left.text -= int64(len(payload))
		return nil
	}
	if err == nil {
		err = left.spend(payload)
	}
	if err == nil {
		err = json.Unmarshal(payload, value)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", chunk.ErrDamaged, err)
	}
	return nil
}

func jsonChunk(kind uint32, value any) ([]byte, error) {
	text, err := json.Marshal(value)
	return chunk.Append(nil, chunk.Key{Kind: kind}, cdc.Compress(nil, text, cdc.Fast)), err
}

func (d Dir) readJSON(name string, value any) error {
	text, err := os.ReadFile(d.path(name))
	if err != nil {
		return err
	}
	return json.Unmarshal(text, value)
}
