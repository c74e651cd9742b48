package session

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"slices"
	"sync"

	"unhang/cdc"
	"unhang/internal/chunk"
	"unhang/internal/journal"
	"unhang/internal/order"
)

// The kinds of chunk in a segment of the journal.
const (
	blockChunk = iota
	stateChunk // the state before the segment's first block
)

const mostRanks = 1 << 24

// Job is one launch of MPI within a session. Its methods are safe for concurrent use.
type Job struct {
	Number int
	JobInfo

	session     *Session
	dir         string
	moment      func() (*Moment, error)
	definitions func() (Definitions, error)
	segments    func() ([]*chunk.File, error)
	history     func() (*History, error)
}

// ErrNoJournal is the error of whatever needs the journal, in a job that has none.
var ErrNoJournal = errors.New("this session has no journal of calls")

func jobDir(number int) string { return fmt.Sprint("jobs/", number) }

func openJob(s *Session, number int) (*Job, error) {
	j := &Job{Number: number, session: s, dir: jobDir(number)}
	if err := s.storage.readJSON(path.Join(j.dir, jobFile), &j.JobInfo); err != nil {
		return nil, err
	}
	if j.Ranks < 0 || j.Ranks > mostRanks {
		return nil, fmt.Errorf("%w: job %d claims %d ranks", chunk.ErrDamaged, number, j.Ranks)
	}
	j.moment, j.definitions = sync.OnceValues(j.readMoment), sync.OnceValues(j.readDefinitions)
	j.segments, j.history = sync.OnceValues(j.openSegments), sync.OnceValues(j.readHistory)
	return j, nil
}

// Moment returns the last that is known about the job: when it hung, crashed, was stopped or had finished.
func (j *Job) Moment() (*Moment, error) { return j.moment() }

// Definitions returns the job's call sites and communicators.
func (j *Job) Definitions() (Definitions, error) { return j.definitions() }

// History reads the whole journal and matches its messages. The result is kept.
func (j *Job) History() (*History, error) { return j.history() }

// Outcome says how the job ended.
func (j *Job) Outcome() Outcome {
	if moment, err := j.Moment(); err == nil && moment.Outcome != Running {
		return moment.Outcome
	}
	return j.session.Outcome
}

func (j *Job) readMoment() (*Moment, error) {
	moment := &Moment{Outcome: Running}
	err := j.session.storage.readJSON(path.Join(j.dir, momentFile), moment)
	if errors.Is(err, fs.ErrNotExist) {
		// The job is still running, or its agent was killed.
		moment.Processes = slices.Repeat([]Process{{Recorded: j.Recorded}}, j.Ranks)
		moment.State, err = j.foldJournal()
	}
	if err == nil && (len(moment.State.Ranks) != j.Ranks || len(moment.Processes) != j.Ranks) {
		err = fmt.Errorf("%w: the state of job %d is not that of %d ranks", chunk.ErrDamaged, j.Number, j.Ranks)
	}
	return moment, err
}

func (j *Job) foldJournal() (State, error) {
	definitions, err := j.Definitions()
	if err != nil {
		return State{}, err
	}
	start, err := j.Start()
	if err != nil {
		return State{}, err
	}
	tracker := journal.NewTracker(start, func(id CommID) *Comm { return definitions.Comms[id] })
	err = j.eachBlock(-1, func(rank int, block *journal.Block) bool {
		tracker.Fold(rank, block, 0)
		return true
	})
	return tracker.State(), err
}

// definitionBatch is one chunk of the file of definitions.
type definitionBatch struct {
	Sites []Site  `json:"sites,omitempty"`
	Comms []*Comm `json:"comms,omitempty"`
}

func (j *Job) readDefinitions() (Definitions, error) {
	definitions := Definitions{Sites: map[SiteID]Site{}, Comms: map[CommID]*Comm{}}
	file, err := j.session.storage.chunks(path.Join(j.dir, definitionsFile))
	if err != nil {
		return definitions, err
	}
	for _, entry := range file.Entries {
		var batch definitionBatch
		if err := readJSONChunk(file, entry, &batch); err != nil {
			return definitions, err
		}
		for _, site := range batch.Sites {
			definitions.Sites[site.ID] = site
		}
		for _, comm := range batch.Comms {
			if comm == nil || slices.ContainsFunc(comm.All(), func(rank int32) bool { return int(rank) >= j.Ranks }) {
				return definitions, fmt.Errorf("%w: a communicator has members outside the job", chunk.ErrDamaged)
			}
			if parent := definitions.Comms[comm.Parent]; comm.Members == nil && parent != nil {
				comm.Members, comm.Remote = parent.Members, parent.Remote
			}
			definitions.Comms[comm.ID] = comm
		}
	}
	return definitions, nil
}

func readJSONChunk(file *chunk.File, entry chunk.Entry, value any) error {
	payload, err := file.Read(entry)
	if err != nil {
		return err
	}
	if payload, err = cdc.Decompress(nil, payload, chunk.MaxSize); err == nil {
		err = json.Unmarshal(payload, value)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", chunk.ErrDamaged, err)
	}
	return nil
}

func (j *Job) segmentNames() ([]string, error) {
	return fs.Glob(j.session.storage, path.Join(j.dir, journalPrefix+"*"))
}

func (j *Job) openSegments() (segments []*chunk.File, err error) {
	names, err := j.segmentNames()
	for _, name := range names {
		segment, err := j.session.storage.chunks(name)
		if err != nil {
			return nil, err
		}
		segments = append(segments, segment)
	}
	return segments, err
}

// HasJournal reports whether the job's calls are there to be read, and if not says what to do.
func (j *Job) HasJournal() error {
	switch {
	case !j.Recorded:
		return fmt.Errorf("%w, because the job was not recorded; start it with `unhang run`", ErrNoJournal)
	case j.session.OrderOnly:
		return fmt.Errorf("%w, because it was saved with --order-only; `unhang replay SESSION -o DIR` writes it again", ErrNoJournal)
	}
	return nil
}

// Start returns the state at the journal's first event. It is empty unless a size limit dropped the beginning.
func (j *Job) Start() (State, error) {
	state := State{Ranks: make([]RankState, j.Ranks)}
	segments, err := j.segments()
	if err != nil || len(segments) == 0 || len(segments[0].Entries) == 0 || segments[0].Entries[0].Kind != stateChunk {
		return state, err
	}
	if err = readJSONChunk(segments[0], segments[0].Entries[0], &state); err == nil && len(state.Ranks) != j.Ranks {
		err = fmt.Errorf("%w: the journal starts from the state of another job", chunk.ErrDamaged)
	}
	return state, err
}

// eachBlock visits one rank's blocks in order, or with -1 those of all. The block is reused.
func (j *Job) eachBlock(rank int, visit func(rank int, block *journal.Block) bool) error {
	segments, err := j.segments()
	var block journal.Block
	for _, segment := range segments {
		for _, entry := range segment.Entries {
			if entry.Kind != blockChunk || int(entry.Rank) >= j.Ranks || rank >= 0 && int(entry.Rank) != rank {
				continue
			}
			payload, err := segment.Read(entry)
			if err == nil {
				err = block.Decode(payload)
			}
			if err != nil {
				return fmt.Errorf("the journal of rank %d: %w", entry.Rank, err)
			}
			if !visit(int(entry.Rank), &block) {
				return nil
			}
		}
	}
	return err
}

// Blocks yields a rank's journal a block at a time. Each is valid until the next.
func (j *Job) Blocks(rank int) iter.Seq2[*journal.Block, error] {
	return func(yield func(*journal.Block, error) bool) {
		if err := j.eachBlock(rank, func(_ int, block *journal.Block) bool { return yield(block, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

// Events yields a rank's journal without holding it in memory.
func (j *Job) Events(rank int) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for block, err := range j.Blocks(rank) {
			if err != nil {
				yield(Event{}, err)
				return
			}
			for event := range block.Events() {
				if !yield(event, nil) {
					return
				}
			}
		}
	}
}

// Order opens what replay needs. Each call gives a reader of its own.
func (j *Job) Order() (*order.Reader, error) {
	file, err := j.session.storage.chunks(path.Join(j.dir, orderFile))
	if err != nil {
		return nil, err
	}
	reader := order.NewReader(file)
	return reader, j.rebuildSenders(reader)
}

// Sizes returns how many bytes the job's order and journal take as they are stored.
func (j *Job) Sizes() (orderBytes, journalBytes int64) {
	size := func(name string) int64 {
		if info, err := fs.Stat(j.session.storage, name); err == nil {
			return info.Size()
		}
		return 0
	}
	names, _ := j.segmentNames()
	for _, name := range names {
		journalBytes += size(name)
	}
	return size(path.Join(j.dir, orderFile)), journalBytes
}
