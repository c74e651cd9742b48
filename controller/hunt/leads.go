package hunt

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"time"

	"unhang/analysis/races"
	"unhang/controller"
	"unhang/controller/protocol"
	"unhang/session"
)

// lead is a kind of race, with one flip of it in some good run.
type lead struct {
	races.Candidate
	base  *trial // nil once that flip is used up, until another run has the race
	job   int
	site  string
	tries int
}

// leads is what the good runs have shown to be worth trying.
type leads struct {
	all       []*lead
	byClass   map[jobClass]*lead
	addresses []uint64
	kept      []string // the sessions that are still on disk
}

type jobClass struct {
	races.Class
	job int
}

func (l *leads) add(good *trial, job *races.Job, candidates []races.Candidate) {
	for _, candidate := range candidates {
		key := jobClass{candidate.Class, job.Stored.Number}
		known := l.byClass[key]
		if known == nil {
			known = &lead{job: key.job, site: job.Sites[candidate.Posted.Site].String()}
			l.byClass[key], l.all = known, append(l.all, known)
		}
		if known.base == nil {
			known.Candidate, known.base = candidate, good
		}
	}
	for _, address := range job.Addresses(candidates) {
		if !slices.Contains(l.addresses, address) {
			l.addresses = append(l.addresses, address)
		}
	}
}

// next returns the flip to try, or nil when delays are due: every fourth run while suspicious races are untried, then every second.
func (l *leads) next(sofar Result) *lead {
	usable := slices.DeleteFunc(slices.Clone(l.all), func(each *lead) bool { return each.base == nil })
	if len(usable) == 0 {
		return nil
	}
	best := slices.MinFunc(usable, func(a, b *lead) int {
		return cmp.Or(cmp.Compare(a.tries, b.tries), cmp.Compare(b.Suspicion(), a.Suspicion()), cmp.Compare(a.Count, b.Count))
	})
	every := 2
	if best.tries == 0 && best.Suspicion() != 0 {
		every = 4
	}
	if sofar.Flips > 0 && sofar.Runs%every == 0 {
		return nil
	}
	return best
}

// discardUnused removes the sessions that no lead needs, the latest among them.
func (l *leads) discardUnused(latest, first string) {
	l.kept = slices.DeleteFunc(append(l.kept, latest), func(path string) bool {
		if path == first || slices.ContainsFunc(l.all, func(each *lead) bool { return each.base != nil && each.base.path == path }) {
			return false
		}
		_ = os.RemoveAll(path) // at worst it goes when the hunt ends
		return true
	})
}

func (l *leads) sumUp(result *Result) {
	for _, each := range l.all {
		at := slices.IndexFunc(result.Sites, func(s Site) bool { return s.Site == each.site })
		if at < 0 {
			at, result.Sites = len(result.Sites), append(result.Sites, Site{Site: each.site})
		}
		result.Sites[at].Flips += each.tries
		result.Kinds, result.KindsFlipped = result.Kinds+1, result.KindsFlipped+min(1, each.tries)
	}
}

// flip returns nil if a closer look shows that MPI does not allow it.
func (h *hunter) flip(label string, lead *lead) (*trial, error) {
	base := lead.base
	lead.base = nil
	job, release, err := h.open(base, lead.job)
	if err != nil {
		return nil, err
	}
	defer release()
	plan, err := job.Flip(lead.Choice, lead.Rival.Rank)
	if err != nil {
		return nil, h.ctx.Err()
	}
	lead.tries++
	name := lead.FlipName(lead.Rival.Rank)
	label += fmt.Sprintf("flip %s at %s", name, lead.site)
	if differs := lead.Differs.String(); differs != "" {
		label += " (other " + differs + ")"
	}
	t, err := h.force(label, base, lead.job, controller.Flip{Plan: plan})
	if err == nil {
		t.provocation.Flip, t.flipped = name, &flippedMatch{lead.Match, lead.job}
	}
	return t, err
}

// delay aims at the racing calls and their sends. Every third time, and where nothing races, it aims at all calls.
func (h *hunter) delay(label string) (*trial, error) {
	lengths := [...]time.Duration{50 * time.Millisecond, 200 * time.Millisecond, 20 * time.Millisecond, 5 * time.Millisecond}
	delays := protocol.Delays{Longest: min(lengths[(h.result.Delayed-1)%len(lengths)], h.timeout()/8), Seed: uint64(h.random.Uint32())}
	where := "any call"
	if h.result.Delayed%3 != 0 && len(h.leads.addresses) > 0 {
		delays.Places, where = h.leads.addresses, "racing calls"
	}
	options, first := h.Job, &h.first.manifest
	options.Replay, options.Delays = nil, delays
	options.Launch, options.Directory, options.Env = first.Launch, first.Directory, slices.Concat(first.Environment, options.Env)
	options.Checksums = first.Checksums
	input, err := h.first.input()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	options.Stdin = input
	t, err := h.run(fmt.Sprintf("%sdelays of up to %s at %s", label, delays.Longest, where), options)
	if err == nil {
		t.provocation = session.Provocation{Delay: delays.Longest, Seed: delays.Seed}
	}
	return t, err
}
