package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"unhang/internal/record"
	"unhang/internal/spool"
)

// Chunks carry their own checksums, and zip has one for each entry of a saved file. These are for the rest of a directory.

const (
	checksumField  = `,"crc32":"`
	checksumLength = len(checksumField + `01234567"}`)
)

func checksumOf(start []byte) string {
	return fmt.Sprintf(`%s%08x"}`, checksumField, crc32.ChecksumIEEE(start))
}

// writeChecked writes a struct as JSON whose last field is the checksum of the text before it.
func writeChecked(store spool.Store, name string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if start := text[:len(text)-1]; len(start) > 1 {
		text = append(start, checksumOf(start)...)
	}
	return store.Replace(name, append(text, '\n'))
}

// failsChecksum is false for a text that has none.
func failsChecksum(text []byte) bool {
	text = bytes.TrimSpace(text)
	at := len(text) - checksumLength
	return at > 0 && bytes.HasPrefix(text[at:], []byte(checksumField)) && string(text[at:]) != checksumOf(text[:at])
}

// Input returns what the job was given on its standard input.
func (s *Session) Input() (*io.SectionReader, error) {
	input, err := s.storage.section(inputFile)
	if err != nil {
		return nil, err
	}
	want := s.InputChecksum
	found := record.Checksum{}
	if entry := s.storage.stored[inputFile]; entry != nil {
		want = record.Checksum{Size: input.Size(), CRC32: entry.CRC32}
	}
	if _, err := io.Copy(&found, io.NewSectionReader(input, 0, max(0, want.Size))); err != nil {
		return nil, err
	}
	if found != want {
		return nil, damaged(inputFile, errors.New("the job's standard input is cut short or has changed"))
	}
	return input, nil
}
