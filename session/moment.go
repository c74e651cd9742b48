package session

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"time"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/rankset"
	"unhang/stat"
)

// Moment is all that is known about a job at one time.
type Moment struct {
	Time time.Duration `json:"time"` // since the session began
	// Outcome is Running for a look at a job that went on.
	Outcome   Outcome   `json:"outcome"`
	State     State     `json:"state"`
	Processes []Process `json:"processes"` // by rank
	// Samples holds rounds of stacks, taken a moment apart. A job that finished has none.
	Samples [][]stat.Sample `json:"samples,omitempty"`
	// Guessed has the ranks whose pending wildcards have matches that are only likely.
	Guessed rankset.Set `json:"guessed,omitzero"`
}

// Process is a rank as the operating system sees it.
type Process struct {
	PID     int    `json:"pid,omitempty"` // 0 for a rank that never reported
	Program string `json:"program,omitempty"`
	// Recorded is false if the rank's part of the State is missing or out of date.
	Recorded bool `json:"recorded"`
	Threads  int  `json:"threads,omitempty"` // the program's own that are alive
	// ManyThreads is true under MPI_THREAD_MULTIPLE, where any of them may yet call MPI.
	ManyThreads bool `json:"many_threads,omitempty"`
	// Exited is true once the program has called exit or returned from main. MPI may still be finalizing.
	Exited     bool `json:"exited,omitempty"`
	ExitStatus int  `json:"exit_status,omitempty"`
	Signal     int  `json:"signal,omitempty"`  // the fatal one that the rank caught
	Aborted    bool `json:"aborted,omitempty"` // it called MPI_Abort; the call's Tag is the code
	// Terminated is true if, under a scheduler, it was told to end by SIGTERM.
	Terminated bool `json:"terminated,omitempty"`
	// Gone is true if the process has ended. With none of the above, it was killed.
	Gone   bool          `json:"gone,omitempty"`
	GoneAt time.Duration `json:"gone_at,omitempty"`
	// Doubt says why a rank that is in a call by its record may not be waiting there. It keeps the rank out of any proof.
	Doubt Doubt `json:"doubt,omitempty"`
}

// Doubt is empty for a rank that was seen, more than once, able to run and waiting in MPI itself.
type Doubt string

// The doubts.
const (
	NotWatched   Doubt = "not-watched"    // nobody has looked since its last call began
	NoStack      Doubt = "no-stack"       // its stack cannot be read as far as the call
	NotRunning   Doubt = "not-running"    // it is stopped or frozen, or gets no processor
	InHandler    Doubt = "in-handler"     // it runs a signal handler
	InCallback   Doubt = "in-callback"    // MPI runs code of the program's
	InSystemCall Doubt = "in-system-call" // it waits for a file system, a timer or the launcher
	InNetwork    Doubt = "in-network"     // data that it has sent have not arrived
)

func (j *Job) readMoment() (*Moment, error) {
	definitions, err := j.Definitions()
	if err != nil {
		return nil, err
	}
	stored, newest := map[int]Part{}, uint64(0)
	for i, share := range j.shares {
		part, err := j.readPart(share)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		stored[i], newest = part, max(newest, part.Look)
	}
	if len(stored) == 0 {
		return j.momentFromJournal(definitions)
	}
	parts := make([]Part, len(j.shares))
	for i, share := range j.shares {
		part, found := stored[i]
		if !found || !part.Final && part.Look < newest {
			// Its agent was killed or cut off.
			part = Part{Outcome: Running, Final: true}
			if part.State, err = j.foldJournal(share, definitions); err != nil {
				return nil, err
			}
		}
		parts[i] = part
	}
	return MergeParts(j.Ranks, parts, definitions), nil
}

func (j *Job) readPart(share share) (part Part, err error) {
	name := path.Join(share.dir, momentFile)
	if err := j.session.storage.readJSONOfRanks(name, &part, j.Ranks); err != nil {
		return part, err
	}
	if err = cmp.Or(validateState(part.State, j.Ranks), part.Samples.Check(j.Ranks)); err == nil && len(part.Processes) != len(part.State.Ranks) {
		err = errors.New("it has not one process for each rank")
	}
	if err != nil {
		return part, damaged(name, err)
	}
	return part, nil
}

// momentFromJournal is for a job that is still running, or whose agents were all killed.
func (j *Job) momentFromJournal(definitions Definitions) (_ *Moment, err error) {
	moment, states := &Moment{Outcome: Running, Processes: make([]Process, j.Ranks)}, make([]State, len(j.shares))
	for i, share := range j.shares {
		if states[i], err = j.foldJournal(share, definitions); err != nil {
			return nil, err
		}
		for rank := range share.ranks.All() {
			moment.Processes[rank].Recorded = j.Recorded
		}
	}
	moment.State = mergeStates(j.Ranks, states, definitions)
	return moment, nil
}

func (j *Job) foldJournal(share share, definitions Definitions) (State, error) {
	start, err := j.startOf(share)
	if err != nil {
		return State{}, err
	}
	if len(start.Ranks) == 0 && share.ranks.Len() == j.Ranks {
		start.Ranks = make([]RankState, j.Ranks)
	}
	tracker := journal.NewTracker(start, definitions.Comm)
	for rank := range share.ranks.All() {
		tracker.Join(rank)
	}
	_, err = j.eachBlockOf(share, -1, func(rank int, block *journal.Block) bool {
		tracker.Fold(rank, block, 0)
		return true
	})
	return tracker.State(), err
}

// Unsettled returns a rank's pending wildcard receives whose match it has not reported, oldest first. Those that are Inferred show their message.
//
// A blocking one is among them only if the job has crashed and a message that fits is too large for it: MPI ends a rank inside such a call.
func (m *Moment) Unsettled(rank int) (receives []Event) {
	for _, receive := range m.State.Ranks[rank].Pending {
		if receive.Unmatched() {
			receives = append(receives, receive)
			continue
		}
		if m.Outcome != Crashed || receive.Call.Kind() != mpi.Receive || !receive.Has(journal.Wildcard) || receive.Has(journal.Takes|journal.Cancelled) {
			continue
		}
		tooLarge := slices.IndexFunc(m.State.Channels, func(b journal.Backlog) bool {
			return int(b.To) == rank && b.Count > 0 && b.Last.Bytes > receive.Bytes && receive.Accepts(b.Comm, b.From, b.Tag)
		})
		if tooLarge >= 0 {
			b := &m.State.Channels[tooLarge]
			receive.Flags, receive.Inferred, receive.Peer, receive.Tag, receive.Bytes = receive.Flags|journal.Takes, true, b.From, b.Tag, b.Last.Bytes
			receives = append(receives, receive)
		}
	}
	return receives
}

// HasMoment reports whether Moment has one stored to return. Otherwise it must read the whole journal.
func (j *Job) HasMoment() bool { return len(j.files(momentFile)) > 0 }
