package record

import "time"

// Provocation says what unhang did to bring an order about, and what a hunt has found out about it.
type Provocation struct {
	// Flip is the argument of `replay --flip`, and Of the session that it applies to, unless that was a hunt's own.
	Flip string `json:"flip,omitempty"`
	Of   string `json:"of,omitempty"`
	// Delay is the longest by which calls were held up, and Seed chose them.
	Delay time.Duration `json:"delay,omitempty"`
	Seed  uint64        `json:"seed,omitempty"`
	// Failure, in a session that a hunt has kept, completes "The job ...".
	Failure string   `json:"failure,omitempty"`
	Culprit *Culprit `json:"culprit,omitempty"`
}

// Culprit is the match behind a failure.
type Culprit struct {
	Job  int    `json:"job"`
	Rank int    `json:"rank"`
	N    uint64 `json:"n"`    // the receive, or the one that the probe led to; 0 if that never completed
	Call string `json:"call"` // as it was posted
	Site Site   `json:"site"`

	Took Message `json:"took"`
	// Instead is what it takes in good runs, or nil if there it finds nothing.
	Instead *Message `json:"instead"`
	// Meant is where good runs receive Took, if that is known.
	Meant *Site `json:"meant,omitempty"`

	Evidence Evidence `json:"evidence"`
	// Repeats counts the later matches of the same kind that also had to be undone.
	Repeats int `json:"repeats,omitempty"`
}

// IsWithin checks what a stored session claims.
func (c *Culprit) IsWithin(ranks int) bool {
	within := func(rank int) bool { return rank >= 0 && rank < ranks }
	return within(c.Rank) && within(int(c.Took.Sender)) && (c.Instead == nil || within(int(c.Instead.Sender)))
}

// Evidence says how a Culprit is known to be one.
type Evidence string

// The kinds of evidence.
const (
	Suspected Evidence = "suspected" // from one session alone
	Recurring Evidence = "recurring" // with the match the job fails; without it, it gets further and then loses the same race
	Confirmed Evidence = "confirmed" // with the match the job fails, and without it passes
)

// Message describes a send apart from its session.
type Message struct {
	Sender int32  `json:"sender"`
	Tag    int32  `json:"tag"`
	Bytes  int64  `json:"bytes"`
	Call   string `json:"call"`
	Site   Site   `json:"site"`
}
