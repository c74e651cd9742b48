// Package races finds the wildcard receives and probes that could have matched another message, and plans
// the replays in which they do. All its functions are pure.
package races

import (
	"fmt"
	"regexp"
	"strconv"

	"unhang/internal/journal"
	"unhang/internal/memory"
	"unhang/internal/mpi"
	"unhang/internal/record"
	"unhang/internal/store"
	"unhang/session"
)

// Job is what races are found in.
type Job struct {
	*session.History
	Stored *session.Job
	start  session.State
	misses [][]record.Miss
	lines  map[session.SiteID]line
}

// Read loads a stored job.
func Read(stored *session.Job) (_ *Job, err error) {
	if err := store.JobOf(stored).CheckMemory(memory.Races); err != nil {
		return nil, err
	}
	j := &Job{Stored: stored}
	if j.History, err = stored.History(); err != nil {
		return nil, err
	}
	if j.start, err = stored.Start(); err != nil {
		return nil, err
	}
	j.lines = linesOf(j.Sites)
	j.misses, err = store.JobOf(stored).Misses()
	return j, err
}

// Choice is a wildcard receive or probe of a job.
type Choice struct {
	// Ref is the operation, or for a probe that found nothing the next that its rank began.
	session.Ref
	// Miss is its number, from 1, among the rank's probes that found nothing; else 0.
	Miss int32
}

// Posted returns the call as the program made it.
func (j *Job) Posted(c Choice) *session.Shape {
	if c.Miss > 0 {
		return &j.misses[c.Rank][c.Miss-1].Shape
	}
	return j.At(c.Ref).Posted
}

// Took returns the send that a choice matched, or None.
func (j *Job) Took(c Choice) session.Ref {
	if c.Miss > 0 {
		return session.None
	}
	return j.At(c.Ref).Partner
}

// place is the length of its rank's timeline before a choice.
func (j *Job) place(c Choice) int32 {
	if r := &j.Ranks[c.Rank]; int(c.Index) == len(r.Operations) {
		return int32(len(r.Timeline))
	}
	return j.At(c.Ref).Begin
}

// Receive returns the number of the receive that got a choice's message, or 0 if none completed.
// For a probe that found nothing it is the rank's next receive.
func (j *Job) Receive(c Choice) uint64 {
	r := &j.Ranks[c.Rank]
	if c.Miss > 0 {
		return r.ReceivesBefore(j.place(c)) + 1
	}
	receive := c.Ref
	if send := j.Took(c); send != session.None && j.At(send).Partner != session.None {
		receive = j.At(send).Partner
	}
	return r.ReceiveNumber(receive.Index)
}

// shift turns the place of an operation into its number, which counts those that a size limit dropped.
func (j *Job) shift(rank int32) int64 {
	before := &j.start.Ranks[rank]
	return int64(before.Operations) - int64(len(before.Pending)) + 1
}

func (j *Job) number(ref session.Ref) int64 { return int64(ref.Index) + j.shift(ref.Rank) }

// numbered is the inverse of number. It returns None for an operation that the journal lacks.
func (j *Job) numbered(rank int32, number int64) session.Ref {
	if int(rank) >= len(j.Ranks) {
		return session.None
	}
	index := number - j.shift(rank)
	if index < 0 || index >= int64(len(j.Ranks[rank].Operations)) {
		return session.None
	}
	return session.Ref{Rank: rank, Index: int32(index)}
}

// Progress counts the operations that the job has begun.
func (j *Job) Progress() (operations int64) {
	for rank := range int32(len(j.Ranks)) {
		operations += int64(len(j.Ranks[rank].Operations)) + j.shift(rank) - 1
	}
	return operations
}

// carried reports whether an operation began before the journal's start.
func (j *Job) carried(ref session.Ref) bool {
	return int(ref.Index) < len(j.start.Ranks[ref.Rank].Pending)
}

// missAt returns a rank's n-th miss, and whether the journal has its surroundings.
func (j *Job) missAt(rank, n int32) (Choice, bool) {
	index := int64(j.misses[rank][n-1].Operations) + 1 - j.shift(rank)
	c := Choice{session.Ref{Rank: rank, Index: int32(index)}, n}
	return c, index >= 0 && index <= int64(len(j.Ranks[rank].Operations)) && !j.carried(c.Ref)
}

// Name is "3:17" for rank 3's 17th receive and for the probe that chose its message. Other choices are
// named by their operation, as in "3:op120", or as a probe that found nothing, as in "3:miss4".
func (j *Job) Name(c Choice) string {
	if c.Miss > 0 {
		return fmt.Sprintf("%d:miss%d", c.Rank, c.Miss)
	}
	if n := j.Receive(c); n > 0 && j.Ranks[c.Rank].Chooser(n) == c.Index {
		return fmt.Sprintf("%d:%d", c.Rank, n)
	}
	return fmt.Sprintf("%d:op%d", c.Rank, j.number(c.Ref))
}

// FlipName is the argument of `replay --flip` that gives a choice a sender's message.
func (j *Job) FlipName(c Choice, sender int32) string { return fmt.Sprint(j.Name(c), "=", sender) }

var flipForm = regexp.MustCompile(`^(\d{1,9}):(op|miss|)(\d{1,18})=(\d{1,9})$`)

// ParseFlip is the inverse of FlipName.
func (j *Job) ParseFlip(text string) (c Choice, sender int32, err error) {
	parts := flipForm.FindStringSubmatch(text)
	if parts == nil {
		return c, 0, fmt.Errorf("%q names no flip; write RANK:N=SENDER, as in 3:17=5 to give rank 3's 17th receive a message from rank 5", text)
	}
	rank, _ := strconv.Atoi(parts[1])
	n, _ := strconv.ParseInt(parts[3], 10, 64)
	from, _ := strconv.Atoi(parts[4])
	if outside := max(rank, from); outside >= len(j.Ranks) {
		return c, 0, fmt.Errorf("there is no rank %d; the job has ranks 0 to %d", outside, len(j.Ranks)-1)
	}
	c, err = j.choiceNamed(int32(rank), parts[2], n)
	return c, int32(from), err
}

const droppedRemedy = "`unhang replay -o DIR --journal-limit SIZE` writes the journal again"

func (j *Job) choiceNamed(rank int32, kind string, n int64) (Choice, error) {
	r := &j.Ranks[rank]
	switch operation := j.numbered(rank, n); {
	case kind == "" && r.Has(uint64(n)):
		return Choice{Ref: session.Ref{Rank: rank, Index: r.Chooser(uint64(n))}}, nil
	case kind == "" && n > 0 && uint64(n) <= r.Skipped:
		return Choice{}, fmt.Errorf("receive %d:%d is in the part of the journal that its size limit dropped; %s", rank, n, droppedRemedy)
	case kind == "":
		return Choice{}, fmt.Errorf("rank %d has no receive %d: it completed %d, numbered from 1; `unhang order --rank %d` lists them", rank, n, r.Receives(), rank)
	case kind == "op" && operation != session.None && takesMessages(j.At(operation).Posted):
		return Choice{Ref: operation}, nil
	case kind == "miss" && n > 0 && n <= int64(len(j.misses[rank])):
		if c, kept := j.missAt(rank, int32(n)); kept {
			return c, nil
		}
	}
	return Choice{}, fmt.Errorf("%d:%s%d is no receive or probe of this job; `unhang races` lists those that can be flipped", rank, kind, n)
}

// takesMessages reports whether an operation has an entry in the order's lane of matches.
func takesMessages(posted *session.Shape) bool {
	kind := posted.Call.Kind()
	return kind == mpi.Receive || kind == mpi.Probe || kind == mpi.MatchedProbe
}

func cancelled(operation *session.Operation) bool {
	return operation.Result != nil && operation.Result.Has(journal.Cancelled)
}

// matched reports whether a receive or probe is known to have found a message.
func matched(operation *session.Operation) bool {
	result := operation.Result
	return result != nil && result.Peer != journal.PeerAny && result.Peer != journal.PeerNone && result.Tag >= 0 && !result.Has(journal.Cancelled|journal.Failed)
}
