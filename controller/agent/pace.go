package agent

import (
	"time"

	"unhang/rempi"
)

const (
	shortestPause  = time.Millisecond
	attentivePause = 10 * time.Millisecond
	longestPause   = time.Second
	flushEvery     = time.Second
)

// pace decides when the agent looks at its ranks unasked. Each waking takes a core from a rank, for which all others
// may then wait. So it sleeps for as long as it can: a rank that waits for it wakes it.
type pace struct {
	replays  bool
	sawPolls bool

	lookedAt, flushedAt time.Time
	slept               time.Duration // before that look
	// alertedAt is when something last happened after which the next looks should come soon.
	alertedAt time.Time
	// filling is how long the busiest ring takes to become a quarter full.
	filling time.Duration
}

// look is what one round over the ranks has found.
type look struct {
	at      time.Time
	fullest uint64 // the most words that a ring held
	polled  bool   // some rank's polls have failed
}

func (p *pace) alert(now time.Time) { p.alertedAt = now }

func (p *pace) follow(seen look) {
	p.slept = min(seen.at.Sub(p.lookedAt), longestPause)
	p.lookedAt = seen.at
	p.filling = longestPause
	p.sawPolls = p.sawPolls || seen.polled
	if seen.fullest == 0 {
		return
	}
	p.filling = p.slept * (rempi.RingWords / 4) / time.Duration(seen.fullest)
	// A replay must not get far past a divergence, and only looks tell a rank's polling from its work.
	if p.replays || seen.polled {
		p.alert(seen.at)
	}
}

// flushIsDue lets a flush come early, with a waking that happens anyway. The caller must then flush.
func (p *pace) flushIsDue() bool {
	const longSleep = flushEvery / 3
	unflushed := p.lookedAt.Sub(p.flushedAt)
	due := unflushed >= flushEvery || unflushed >= longSleep && p.slept >= longSleep
	if due {
		p.flushedAt = p.lookedAt
	}
	return due
}

func (p *pace) nextLook() time.Time {
	calm := p.lookedAt.Sub(p.alertedAt)
	if p.replays || p.sawPolls {
		calm /= 4
	}
	pause := min(max(calm, attentivePause), max(p.filling, shortestPause))
	untilFlush := p.flushedAt.Add(flushEvery).Sub(p.lookedAt)
	return p.lookedAt.Add(min(pause, untilFlush))
}
