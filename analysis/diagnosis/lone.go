package diagnosis

import (
	"cmp"
	"slices"

	"unhang/internal/trail"
)

// loneLibraryCall is for ranks that go different ways inside one call of a library. Their copies of its state must differ,
// and the likeliest reason is a call that only some have made, though the library needs it from all.
func (j *job) loneLibraryCall(symptom Finding) *draft {
	needs := j.needsOf(j.stuck())
	isElsewhere := func(n *need) bool {
		return !j.inLibrary(n.wait.Shape) || j.line(n.wait.Site) != j.line(needs[0].wait.Site)
	}
	if len(needs) == 0 || slices.ContainsFunc(needs, isElsewhere) {
		return nil
	}
	if p := j.partings().current; p != nil && j.line(p.odd.Site) != j.line(p.usual.Site) {
		return nil // that shows the user's own lines
	}
	var lone [][]rankUse
	calls := where(slices.Concat(j.allUses(trail.Called), j.allUses(trail.Sent)), func(u rankUse) bool { return j.inLibrary(u.Shape()) })
	for _, alike := range groupBy(calls, func(u rankUse) string { return j.line(u.Site) }) {
		if ranks := ranksOfUses(alike); 2*ranks.Len() <= len(j.ranks) && ranks.Minus(symptom.Suspects).Empty() {
			lone = append(lone, alike)
		}
	}
	if len(lone) == 0 {
		return nil
	}
	latest := slices.MaxFunc(lone, func(a, b []rankUse) int { return cmp.Compare(a[0].Last, b[0].Last) })
	site := j.Definitions.Sites[latest[0].Site]
	d := j.newDraft(symptom.Kind, ranksOfUses(latest))
	d.say("Only %s called %s%s.", d.Suspects.Phrase(), site.Library, at(site.Frame))
	d.say("The library probably needs that call from all ranks, since they later went different ways inside %s.", j.callAt(needs[0].wait.Shape))
	d.place(site.Frame, d.Suspects)
	d.Leads = j.strayed(d.Suspects, nil)
	for i := range d.Leads {
		d.Leads[i].Site, d.Leads[i].AwaitsMessage = site.ID, false
	}
	return d
}
