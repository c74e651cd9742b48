package branch

import (
	"encoding/json"
	"fmt"
	"slices"

	"unhang/internal/chunk"
	"unhang/internal/journal"
	"unhang/stat"
)

// GuardsAnnex is the name under which a job stores its Guards.
const GuardsAnnex = "guards"

// These bound what is stored.
const (
	MostGuards       = 12 // of one site
	MostGuardedSites = 1024
)

// Guard is a condition with an outcome that turns away from a site.
type Guard struct {
	File string `json:"file"`
	Line int    `json:"line"`
	// Outcome is equal for the guards of two sites if the same outcome, by the same calls, turns away from both.
	Outcome uint64 `json:"outcome"`
	// OfLoop is true if the outcome leaves a loop around the site.
	OfLoop bool `json:"of_loop,omitempty"`
}

// Frame is the guard's line.
func (g Guard) Frame() stat.Frame { return stat.Frame{File: g.File, Line: g.Line} }

// Guards has those of each site that was looked at. A site that has too many is left out.
type Guards map[journal.SiteID][]Guard

func (g Guards) has(site journal.SiteID, guard Guard) bool {
	return slices.ContainsFunc(g[site], func(own Guard) bool { return own.Outcome == guard.Outcome })
}

// Around returns the conditions that could have taken a rank past a site, and on to a later one.
func (g Guards) Around(omitted, later journal.SiteID) (lines []stat.Frame) {
	for _, guard := range g[omitted] {
		isShared := later != omitted && g.has(later, guard)
		if !isShared && !slices.Contains(lines, guard.Frame()) {
			lines = append(lines, guard.Frame())
		}
	}
	return lines
}

// Between returns the conditions that could have sent one rank to a site and another to the other,
// after both had been at the site before, which may be 0. It returns none unless both sites are known.
func (g Guards) Between(one, other, before journal.SiteID) (lines []stat.Frame) {
	_, knowsOne := g[one]
	if _, knowsOther := g[other]; !knowsOne || !knowsOther {
		return nil
	}
	for _, guard := range slices.Concat(g[one], g[other]) {
		isShared := g.has(one, guard) && g.has(other, guard)
		wasPassed := before != one && before != other && g.has(before, guard) && !guard.OfLoop
		if !isShared && !wasPassed && !slices.Contains(lines, guard.Frame()) {
			lines = append(lines, guard.Frame())
		}
	}
	return lines
}

// Encode returns a piece of the annex.
func (g Guards) Encode() []byte {
	data, _ := json.Marshal(g) // which has nothing that can fail
	return data
}

// Add takes in a piece of the annex.
func (g Guards) Add(piece []byte) error {
	var more Guards
	if err := json.Unmarshal(piece, &more); err != nil {
		return fmt.Errorf("%w: the guards of its sites: %w", chunk.ErrDamaged, err)
	}
	for site, guards := range more {
		if len(guards) <= MostGuards && len(g) < MostGuardedSites {
			g[site] = guards
		}
	}
	return nil
}
