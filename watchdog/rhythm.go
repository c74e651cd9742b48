package watchdog

import "time"

const (
	// A silence is unusual at this many times the usual one,
	farOutside = 4
	// but never before this,
	leastLimit = 10 * time.Second
	// nor before this while too few silences have ended to tell a rhythm.
	firstLimit       = time.Minute
	silencesToRhythm = 20

	// An epoch lasts this many times the usual silence, and at least leastEpoch.
	epochFactor = 100
	leastEpoch  = time.Hour
)

// rhythm remembers the longest silence of this epoch and of the one before.
// A mean or a quantile would not do: the rare long pause of a checkpoint is
// just what must not look unusual twice. Epochs keep a single slow start from
// blunting the watchdog for the rest of a long job.
type rhythm struct {
	silences        int
	longest, before time.Duration
	epochAge        time.Duration
}

func (r *rhythm) learn(silence time.Duration) {
	r.silences = min(r.silences+1, silencesToRhythm)
	r.longest = max(r.longest, silence)
	r.epochAge += silence
	if r.epochAge >= leastEpoch && r.epochAge/epochFactor >= r.usual() {
		r.before, r.longest, r.epochAge = r.longest, 0, 0
	}
}

func (r *rhythm) usual() time.Duration {
	return max(r.longest, r.before)
}

func (r *rhythm) limit() time.Duration {
	if r.silences < silencesToRhythm {
		return max(firstLimit, farOutside*r.usual())
	}
	return max(leastLimit, farOutside*r.usual())
}
