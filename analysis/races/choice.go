package races

import (
	"fmt"
	"regexp"
	"strconv"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/session"
)

// Choice is a wildcard receive or probe of a job. The zero value is none.
type Choice struct {
	Rank int32
	// Operation is its number in the rank's journal, from 1. For a probe that found nothing, it is the number that it would have had.
	Operation uint64
	// Miss is, for a probe that found nothing, its number among those of its rank, from 1.
	Miss int32
}

// String is "3:op120", or "3:miss4".
func (c Choice) String() string {
	if c.Miss > 0 {
		return fmt.Sprintf("%d:miss%d", c.Rank, c.Miss)
	}
	return fmt.Sprintf("%d:op%d", c.Rank, c.Operation)
}

// Match is a choice with its outcome.
type Match struct {
	Choice
	// N is the number of the receive that got its message, or 0 if none completed.
	// For a probe that found nothing it is the rank's next receive.
	N uint64
	// Completes is true if the journal is known to have that receive.
	Completes bool
	Posted    session.Shape // the call as the program made it
	Took      Send

	choseN bool // that receive's message was chosen here
}

// Name is "3:17" for rank 3's 17th receive and for the probe that chose its message. Other choices go by their String.
func (m *Match) Name() string {
	if m.choseN {
		return fmt.Sprintf("%d:%d", m.Rank, m.N)
	}
	return m.String()
}

// FlipName is the argument of `replay --flip` that gives the choice a sender's message.
func (m *Match) FlipName(sender int32) string { return m.Name() + "=" + strconv.Itoa(int(sender)) }

// Send is the operation that sent a message.
type Send struct {
	Rank      int32
	Operation uint64
	Call      mpi.Call // as the program wrote it
	Site      session.SiteID
	Tag       int32
	Bytes     int64
}

// Nothing stands for no message.
var Nothing = Send{Rank: -1}

// Message describes a send.
func (j *Job) Message(s Send) session.Message {
	return session.Message{Sender: s.Rank, Tag: s.Tag, Bytes: s.Bytes, Call: s.Call.String(), Site: j.Sites[s.Site]}
}

func (w *window) send(ref session.Ref) Send {
	if ref == session.None {
		return Nothing
	}
	posted := w.At(ref).Posted
	return Send{ref.Rank, w.Number(ref), posted.Name(), posted.Site, posted.Tag, posted.Bytes}
}

func (w *window) match(c choice) Match {
	m := Match{Choice: Choice{Rank: c.Rank, Miss: c.miss}, N: w.receive(c), Posted: *w.posted(c), Took: w.send(w.took(c))}
	m.Completes = w.Ranks[c.Rank].Has(m.N)
	if c.miss > 0 {
		m.Operation = w.job.misses[c.Rank][c.miss-1].Operations + 1
	} else {
		m.Operation = w.Number(c.Ref)
		m.choseN = m.N > 0 && w.Ranks[c.Rank].Chooser(m.N) == c.Index
	}
	return m
}

var flipForm = regexp.MustCompile(`^(\d{1,9}):(op|miss|)(\d{1,18})=(\d{1,9})$`)

// ParseFlip is the inverse of FlipName.
func (j *Job) ParseFlip(text string) (m Match, sender int32, err error) {
	parts := flipForm.FindStringSubmatch(text)
	if parts == nil {
		return m, 0, fmt.Errorf("%q names no flip; write RANK:N=SENDER, as in 3:17=5 to give rank 3's 17th receive a message from rank 5", text)
	}
	rank, _ := strconv.Atoi(parts[1])
	n, _ := strconv.ParseUint(parts[3], 10, 64)
	from, _ := strconv.Atoi(parts[4])
	if outside := max(rank, from); outside >= j.Stored.Ranks {
		return m, 0, fmt.Errorf("there is no rank %d; the job has ranks 0 to %d", outside, j.Stored.Ranks-1)
	}
	c, err := j.choiceNamed(int32(rank), parts[2], n)
	if err != nil {
		return m, 0, err
	}
	w, at, err := j.locate(c)
	if err != nil {
		return m, 0, err
	}
	return w.match(at), int32(from), nil
}

const droppedRemedy = "`unhang replay -o DIR --journal-limit SIZE` writes the journal again"

func (j *Job) choiceNamed(rank int32, kind string, n uint64) (Choice, error) {
	switch {
	case kind == "":
		return j.chooserOfReceive(rank, n)
	case kind == "op":
		return Choice{Rank: rank, Operation: n}, nil
	case n > 0 && n <= uint64(len(j.misses[rank])):
		return Choice{Rank: rank, Miss: int32(n)}, nil
	}
	return Choice{}, notAChoice(fmt.Sprintf("%d:miss%d", rank, n))
}

func (j *Job) chooserOfReceive(rank int32, n uint64) (Choice, error) {
	if n > 0 && n <= j.start.Ranks[rank].Receives {
		return Choice{}, fmt.Errorf("receive %d:%d is in the part of the journal that its size limit dropped; %s", rank, n, droppedRemedy)
	}
	isOwn := func(w *window) bool {
		first, last := w.OwnReceives(int(rank))
		return first <= n && n <= last
	}
	w, err := j.firstWindow(isOwn)
	if err != nil {
		return Choice{}, err
	}
	r := &w.Ranks[rank]
	if !isOwn(w) {
		return Choice{}, fmt.Errorf("rank %d has no receive %d: it completed %d, numbered from 1; `unhang order --rank %d` lists them", rank, n, r.Receives(), rank)
	}
	return Choice{Rank: rank, Operation: w.Number(session.Ref{Rank: rank, Index: r.Chooser(n)})}, nil
}

func notAChoice(name string) error {
	return fmt.Errorf("%s is no receive or probe of this job; `unhang races` lists those that can be flipped", name)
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
