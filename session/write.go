package session

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"unhang/cdc"
	"unhang/internal/chunk"
	"unhang/internal/journal"
	"unhang/stat"
)

// Dir is the directory of a session that is being written.
type Dir string

// Create claims a directory that is new or empty.
func Create(path string, manifest Manifest) (Dir, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	inUse := fmt.Errorf("%s is in use, and nothing in it was touched; name a new or empty directory with -o", path)
	if entries, _ := os.ReadDir(path); len(entries) > 0 {
		return "", inUse
	}
	// Of two runs that pick the same directory, one makes this.
	if err = os.MkdirAll(path, 0o700); err == nil {
		err = os.Mkdir(filepath.Join(path, "jobs"), 0o700)
	}
	if errors.Is(err, os.ErrExist) {
		return "", inUse
	}
	if err != nil {
		return "", fmt.Errorf("cannot create the session: %w; name a directory that you can write with -o", err)
	}
	return Dir(path), Dir(path).WriteManifest(manifest)
}

func (d Dir) path(name string) string { return filepath.Join(string(d), name) }

func (d Dir) openLog(name string) (*os.File, error) {
	return os.OpenFile(d.path(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// WriteManifest replaces the manifest.
func (d Dir) WriteManifest(manifest Manifest) error {
	manifest.Format = Format
	return writeJSON(d.path(manifestFile), manifest)
}

// WriteFiles replaces the list of the user's files.
func (d Dir) WriteFiles(files []FileUse) error { return writeJSON(d.path(filesFile), files) }

// AddSources copies the source lines around these frames into the session.
func (d Dir) AddSources(frames []stat.Frame) error {
	sources := Sources{}
	if text, err := os.ReadFile(d.path(sourcesFile)); err == nil {
		_ = json.Unmarshal(text, &sources) // what cannot be read is copied anew
	}
	if sources.add(frames); len(sources) == 0 {
		return nil
	}
	return writeJSON(d.path(sourcesFile), sources)
}

// WriteView stores the user's place.
func (d Dir) WriteView(view json.RawMessage) error { return writeJSON(d.path(viewFile), view) }

// AppendInput adds to the record of the job's standard input.
func (d Dir) AppendInput(data []byte) error {
	file, err := d.openLog(inputFile)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// CreateAgentLog opens the file that gets the agent's error output, which is empty unless the agent crashes.
func (d Dir) CreateAgentLog() (*os.File, error) { return d.openLog("agent.log") }

// JobWriter appends to the files of one job.
type JobWriter struct {
	Number int

	dir                         Dir
	order, definitions, segment *os.File
	segments                    []int64 // sizes of those on disk, oldest first
	stateSize                   int64   // of the state that starts the last segment
	firstSegment                int
	encoder                     journal.Encoder
	payload, framed             []byte
}

// CreateJob starts the session's next job.
func (d Dir) CreateJob(info JobInfo) (_ *JobWriter, err error) {
	w := &JobWriter{}
	for err = os.ErrExist; errors.Is(err, os.ErrExist); {
		w.Number++
		w.dir = Dir(d.path(jobDir(w.Number)))
		err = os.Mkdir(string(w.dir), 0o700)
	}
	if err != nil {
		return nil, err
	}
	if w.order, err = w.dir.openLog(orderFile); err == nil {
		w.definitions, err = w.dir.openLog(definitionsFile)
	}
	if err = errors.Join(err, w.openSegment(), w.WriteInfo(info)); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// Close closes the files that are appended to.
func (w *JobWriter) Close() {
	for _, file := range []*os.File{w.order, w.definitions, w.segment} {
		file.Close()
	}
}

// WriteInfo replaces the job's description.
func (w *JobWriter) WriteInfo(info JobInfo) error { return writeJSON(w.dir.path(jobFile), info) }

// WriteMoment replaces the job's last moment.
func (w *JobWriter) WriteMoment(moment *Moment) error {
	return writeJSON(w.dir.path(momentFile), moment)
}

// AppendOrder appends chunks from an order.Encoder.
func (w *JobWriter) AppendOrder(chunks []byte) error {
	_, err := w.order.Write(chunks)
	return err
}

// AppendDefinitions stores sites and communicators. One without members has those of its parent.
func (w *JobWriter) AppendDefinitions(sites []Site, comms []*Comm) error {
	_, err := appendJSONChunk(w.definitions, 0, definitionBatch{sites, comms})
	return err
}

func appendJSONChunk(file *os.File, kind uint32, value any) (int, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return 0, err
	}
	return file.Write(chunk.Append(nil, chunk.Key{Kind: kind}, cdc.Compress(nil, text, cdc.Fast)))
}

// AppendBlock adds to a rank's journal.
func (w *JobWriter) AppendBlock(rank int, block *journal.Block) error {
	w.payload = w.encoder.Append(w.payload[:0], block, cdc.Fast)
	w.framed = chunk.Append(w.framed[:0], chunk.Key{Kind: blockChunk, Rank: uint32(rank)}, w.payload)
	n, err := w.segment.Write(w.framed)
	w.segments[len(w.segments)-1] += int64(n)
	return err
}

// A limit is shared among this many segments, so that dropping one keeps most of the tail.
const segmentsPerLimit = 4

// SegmentIsFull reports whether it is time for NextSegment under this limit on the journal's size.
func (w *JobWriter) SegmentIsFull(limit int64) bool {
	return limit > 0 && w.segments[len(w.segments)-1]-w.stateSize >= limit/segmentsPerLimit
}

// NextSegment starts a segment from the state that all blocks so far lead to, and
// drops the oldest ones until the new one has room. It keeps the one before it.
func (w *JobWriter) NextSegment(state State, limit int64) error {
	w.segment.Close()
	if err := w.openSegment(); err != nil {
		return err
	}
	n, err := appendJSONChunk(w.segment, stateChunk, state)
	w.segments[len(w.segments)-1], w.stateSize = int64(n), int64(n)
	total := limit / segmentsPerLimit
	for _, size := range w.segments {
		total += size
	}
	for ; err == nil && total > limit && len(w.segments) > 2; w.firstSegment++ {
		err = os.Remove(w.dir.path(segmentName(w.firstSegment)))
		total, w.segments = total-w.segments[0], w.segments[1:]
	}
	return err
}

func segmentName(number int) string { return fmt.Sprintf("%s%09d", journalPrefix, number) }

func (w *JobWriter) openSegment() (err error) {
	w.segment, err = w.dir.openLog(segmentName(w.firstSegment + len(w.segments)))
	w.segments = append(w.segments, 0)
	return err
}
