package session

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"unhang/internal/spool"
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
		return nil, fmt.Errorf("it is larger than %s", Size(maxDocument))
	}
	// A hole in a file costs nothing to make, and reads as zeros, which no JSON has.
	var text bytes.Buffer
	for err == nil {
		before := text.Len()
		if _, err = io.CopyN(&text, file, 1<<20); bytes.IndexByte(text.Bytes()[before:], 0) >= 0 || text.Len() > maxDocument {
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
