// Package session reads, writes and packs what unhang records. A session is a
// directory or one saved file, and holds one or more MPI jobs. Opening one
// runs nothing, and needs neither MPI nor the program.
package session

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"slices"
	"time"

	"unhang/internal/journal"
	"unhang/internal/rankset"
	"unhang/stat"
)

// Format is the version of the layout that this release writes.
const Format = 1

// The journal's types, as users of this package see them.
type (
	Event     = journal.Event
	Shape     = journal.Shape
	State     = journal.State
	RankState = journal.RankState
	Comm      = journal.Comm
	CommID    = journal.CommID
	SiteID    = journal.SiteID
)

// Outcome says how a session or a job ended.
type Outcome string

// The outcomes.
const (
	Running     Outcome = "running"
	Finished    Outcome = "finished"
	Hung        Outcome = "hung"
	Crashed     Outcome = "crashed"
	Stopped     Outcome = "stopped"     // a replay, where it was asked to or where it diverged
	Interrupted Outcome = "interrupted" // by the user or a signal
)

// Manifest describes a session.
type Manifest struct {
	Format int      `json:"format"`
	Launch []string `json:"launch"`
	// ReplayLaunch, if set, takes the place of Launch in a replay.
	ReplayLaunch []string `json:"replay_launch,omitempty"`
	Directory    string   `json:"directory"`
	// Environment has the few variables that steer MPI, threads and the search for libraries.
	Environment []string      `json:"environment,omitempty"`
	Timeout     time.Duration `json:"timeout,omitempty"`
	Checksums   bool          `json:"checksums,omitempty"`
	CallPaths   bool          `json:"call_paths,omitempty"`
	TraceIO     bool          `json:"trace_io,omitempty"`
	// Provocation says what unhang did to bring this run's order about, if anything.
	Provocation *Provocation  `json:"provocation,omitempty"`
	MPICC       string        `json:"mpicc,omitempty"`
	Started     time.Time     `json:"started"`
	Duration    time.Duration `json:"duration,omitempty"`
	Outcome     Outcome       `json:"outcome"`
	ExitStatus  int           `json:"exit_status"`
	// Cause says in a sentence why the session was ended, where unhang ended it.
	Cause    string   `json:"cause,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// ReplayOf is the path of the session that this one replays.
	ReplayOf   string      `json:"replay_of,omitempty"`
	Divergence *Divergence `json:"divergence,omitempty"`
	// Allocation is the scheduler's job that unhang ran in, if any.
	Allocation *Allocation `json:"allocation,omitempty"`
	OrderOnly  bool        `json:"order_only,omitempty"`
	Owner      Owner       `json:"owner"`
	// InputChecksum covers as much of the job's standard input as was stored by then.
	InputChecksum Checksum `json:"input_checksum,omitzero"`
}

// Allocation is a job of Slurm's.
type Allocation struct {
	ID string `json:"id"`
	// Options are those with which sbatch would grant the same again, as in "--nodes=4".
	Options []string `json:"options,omitempty"`
}

// LaunchForReplay returns the launch line that a replay uses unless it is given another.
func (m *Manifest) LaunchForReplay() []string {
	if len(m.ReplayLaunch) > 0 {
		return m.ReplayLaunch
	}
	return m.Launch
}

// Divergence is where a replay left its record.
type Divergence struct {
	Rank     int    `json:"rank"`    // -1 if it concerns the job as a whole
	Receive  uint64 `json:"receive"` // the rank's next receive, from 1
	Site     string `json:"site,omitempty"`
	Expected string `json:"expected"`
	Happened string `json:"happened"`
}

func (d *Divergence) String() string {
	where := ""
	if d.Rank >= 0 {
		where = fmt.Sprintf(" on rank %d at receive %d", d.Rank, d.Receive)
	}
	if d.Site != "" {
		where += " (" + d.Site + ")"
	}
	return fmt.Sprintf("The replay diverged%s: expected %s, but %s.", where, d.Expected, d.Happened)
}

// JobInfo describes one launch of MPI.
type JobInfo struct {
	Ranks   int    `json:"ranks"`
	Library string `json:"library,omitempty"` // the MPI that the ranks loaded
	// Programs has the executables of the ranks, each once.
	Programs []string `json:"programs,omitempty"`
	// Recorded is false for a job of which there are only stacks.
	Recorded bool `json:"recorded"`
	// Launch is the launcher's name for the job, by which the agents of several hosts agree on its number.
	Launch string      `json:"launch,omitempty"`
	Hosts  []Placement `json:"hosts,omitempty"`
	// Missing has the ranks of a recorded job that never reported.
	Missing  rankset.Set `json:"missing,omitzero"`
	Warnings []string    `json:"warnings,omitempty"`
}

// Placement is the ranks that ran on one host.
type Placement struct {
	Host  string      `json:"host"`
	Ranks rankset.Set `json:"ranks"`
}

func (info *JobInfo) placed() (ranks rankset.Set) {
	for _, host := range info.Hosts {
		ranks = ranks.Union(host.Ranks)
	}
	return ranks
}

// add takes in what one host knows.
func (info *JobInfo) add(host JobInfo) {
	info.Library, info.Hosts = cmp.Or(info.Library, host.Library), append(info.Hosts, host.Hosts...)
	info.Programs, info.Warnings = appendNew(info.Programs, host.Programs), appendNew(info.Warnings, host.Warnings)
}

func appendNew(list, more []string) []string {
	for _, text := range more {
		if !slices.Contains(list, text) {
			list = append(list, text)
		}
	}
	return list
}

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
}

// Definitions give meaning to the numbers in a job's events.
type Definitions struct {
	Sites map[SiteID]Site
	Comms map[CommID]*Comm
}

// CommName names a communicator, window or file in a sentence.
func (d Definitions) CommName(id CommID) string {
	comm := d.Comms[id]
	switch {
	case id == journal.World:
		return "MPI_COMM_WORLD"
	case comm == nil:
		return "an unknown communicator"
	case comm.File != "":
		return "the file " + comm.File
	case comm.Parent == 0 && len(comm.Members) == 1 && len(comm.Remote) == 0:
		return "MPI_COMM_SELF"
	}
	noun := "communicator"
	if isWindow, _ := path.Match("MPI_Win_*", comm.MadeBy.String()); isWindow {
		noun = "window"
	}
	name := fmt.Sprintf("the %s from %s", noun, comm.MadeBy)
	if site := d.Sites[comm.Site].String(); site != "" {
		name += " at " + site
	}
	return name
}

// FileUse is one of the user's files that the job opened.
type FileUse struct {
	Path string `json:"path"`
	// Relative is true if the job named it relative to its working directory.
	Relative bool `json:"relative,omitempty"`
	// Input is true if the job opened it for reading first. Size and Modified are from when it first touched it.
	Input    bool  `json:"input,omitempty"`
	Size     int64 `json:"size,omitempty"` // -1 if it did not exist
	Modified int64 `json:"modified,omitempty"`
	Output   bool  `json:"output,omitempty"`
	// Code is true for the program itself, which may be rebuilt for a replay.
	Code bool `json:"code,omitempty"`
}

// Changed reports whether an input is no longer as the job found it.
func (f FileUse) Changed() bool {
	info, err := os.Stat(f.Path)
	if err != nil {
		return f.Size >= 0
	}
	return info.Size() != f.Size || info.ModTime().UnixNano() != f.Modified
}
