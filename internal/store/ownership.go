package store

import (
	"slices"

	"unhang/internal/record"
	"unhang/stat"
)

// ownership belongs to the user of this process, and not to a session, so it holds for each one that is opened.
var ownership stat.Ownership

// SetOwnership corrects whose code is whose in all sessions. It must be called before any is opened.
func SetOwnership(o stat.Ownership) { ownership = o }

// Ownership returns what was set.
func Ownership() stat.Ownership { return ownership }

func reassignSite(site record.Site) record.Site {
	if ownership.IsZero() {
		return site
	}
	whole := slices.Clone(site.WholePath())
	ownership.Apply(whole)
	return record.NewSite(site.ID, whole)
}

func reassignStacks(moment *record.Moment, err error) (*record.Moment, error) {
	if ownership.IsZero() || moment == nil {
		return moment, err
	}
	done := map[*stat.Frame]bool{} // ranks share their stacks
	for _, sample := range slices.Concat(moment.Samples...) {
		for _, thread := range sample.Threads {
			if len(thread.Frames) > 0 && !done[&thread.Frames[0]] {
				done[&thread.Frames[0]] = true
				ownership.Apply(thread.Frames)
			}
		}
	}
	return moment, err
}
