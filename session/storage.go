package session

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"

	"unhang/internal/chunk"
	"unhang/internal/spool"
)

// The files of a session, of each job, and of each host's share in a job.
const (
	manifestFile    = "manifest.json"
	filesFile       = "files.json"
	sourcesFile     = "sources.json"
	viewFile        = "view.json"
	outputFile      = "output"
	inputFile       = "input"
	jobFile         = "job.json"
	momentFile      = "moment.json"
	definitionsFile = "definitions"
	orderFile       = "order"
	journalPrefix   = "journal."
	annexPrefix     = "annex."
	hostsDir        = "hosts"
)

// maxDocument is the most that a JSON file of a session may inflate to.
const maxDocument = 1 << 30

// storage is a session's directory or saved file. Nothing is ever unpacked.
type storage struct {
	fs.FS
	archive *os.File // nil for a directory
	stored  map[string]*zip.File

	mutex  sync.Mutex
	opened []io.Closer
}

var errForeign = errors.New("is not an unhang session; name a session directory or a file written by `unhang save` (see `unhang list`)")

var errBroken = errors.New("is cut short or damaged; copy or save it again")

func openStorage(path string) (*storage, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("does not exist; `unhang list` shows the sessions there are")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", errors.Unwrap(err))
	}
	if info.IsDir() {
		root, err := os.OpenRoot(path)
		if err != nil {
			return nil, fmt.Errorf("cannot be read: %w", errors.Unwrap(err))
		}
		return &storage{FS: root.FS(), opened: []io.Closer{root}}, nil
	}
	if !info.Mode().IsRegular() {
		return nil, errForeign
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", errors.Unwrap(err))
	}
	archive, err := zip.NewReader(file, info.Size())
	if err != nil {
		defer file.Close()
		start := make([]byte, 64)
		if _, _ = file.ReadAt(start, 0); strings.HasPrefix(string(start), "PK") && strings.Contains(string(start), manifestFile) {
			return nil, errBroken
		}
		return nil, errForeign
	}
	s := &storage{FS: archive, archive: file, stored: map[string]*zip.File{}, opened: []io.Closer{file}}
	var names []string
	for _, entry := range archive.File {
		s.stored[entry.Name], names = entry, append(names, entry.Name)
	}
	if s.stored[manifestFile] != nil && archive.Comment != seal(names) {
		s.close()
		return nil, errBroken
	}
	return s, nil
}

// seal is a saved file's comment. Zip has no checksum over its list of names, and a lost entry would pass for an empty one.
func seal(names []string) string {
	return fmt.Sprintf("unhang session %08x", crc32.ChecksumIEEE([]byte(strings.Join(names, "\n"))))
}

func (s *storage) close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, closer := range s.opened {
		closer.Close()
	}
	s.opened = nil
}

// section gives random access to a file as it is now. A missing one is empty.
func (s *storage) section(name string) (*io.SectionReader, error) {
	if entry := s.stored[name]; entry != nil {
		offset, err := entry.DataOffset()
		if err != nil || entry.Method != zip.Store || entry.CompressedSize64 != entry.UncompressedSize64 {
			return nil, fmt.Errorf("%w: %s was repacked or altered", chunk.ErrDamaged, name)
		}
		return io.NewSectionReader(s.archive, offset, int64(entry.CompressedSize64)), nil
	}
	file, err := s.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return io.NewSectionReader(strings.NewReader(""), 0, 0), nil
	}
	if err != nil {
		return nil, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.opened = append(s.opened, file)
	info, err := file.Stat()
	reader, ok := file.(io.ReaderAt)
	if err != nil || !ok {
		return nil, fmt.Errorf("%w: %s is no file", chunk.ErrDamaged, name)
	}
	return io.NewSectionReader(reader, 0, info.Size()), nil
}

// chunks opens files as if they were one.
func (s *storage) chunks(names ...string) (*chunk.File, error) {
	var files []*chunk.File
	for _, name := range names {
		section, err := s.section(name)
		if err != nil {
			return nil, err
		}
		// In a directory the last chunk may be half written. A saved file has only whole ones.
		file := chunk.Open(section, section.Size())
		if file.Rest > 0 && s.archive != nil {
			return nil, fmt.Errorf("%w: %s breaks off %d bytes before its end; copy or save the file again", chunk.ErrDamaged, name, file.Rest)
		}
		files = append(files, file)
	}
	return chunk.Concat(files...), nil
}

// list returns the paths of what a directory holds whose names start with prefix, in order.
func (s *storage) list(dir, prefix string) (paths []string) {
	entries, _ := fs.ReadDir(s, dir)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, prefix) && !strings.HasPrefix(name, ".") {
			paths = append(paths, path.Join(dir, name))
		}
	}
	return paths
}

func (s *storage) readJSON(name string, value any) error {
	file, err := s.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxDocument))
	if err == nil {
		err = json.Unmarshal(text, value)
	}
	if err != nil {
		return fmt.Errorf("%w: %s: %w", chunk.ErrDamaged, name, err)
	}
	return nil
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
