package diagnosis

import (
	"cmp"
	"slices"

	"unhang/internal/rankset"
	"unhang/session"
)

// fromStacks is for a job without a record, where all that is known is where each rank is.
func (j *job) fromStacks() (findings []Finding) {
	classes := j.stackClasses()
	calling := where(classes, func(c stackClass) bool { return c.doing == inMPI })
	absent := j.ranksWhere(func(r *rank) bool { return r.steadyActivity().doing > inMPI })
	for _, alike := range j.outsiders(absent) {
		d := j.outsider(alike)
		if len(calling) > 0 {
			d.say("Meanwhile %s.", describeClasses(calling, 2))
		} else if j.Moment.Outcome != session.Hung {
			return j.whoWaits()
		}
		d.placeClasses(calling)
		findings = append(findings, d.Finding)
	}
	if len(findings) > 0 || len(calling) == 0 {
		return findings
	}
	d := j.newDraft(KindStacksDiffer, calling[len(calling)-1].ranks)
	if len(calling) == 1 {
		d.Kind = KindWaiting
	}
	for _, c := range calling {
		if c.ranks.Len() == calling[len(calling)-1].ranks.Len() {
			d.Suspects = d.Suspects.Union(c.ranks)
		}
	}
	slices.Reverse(calling)
	d.say("%s.", describeClasses(calling, 3))
	d.placeClasses(calling)
	d.detail("This is from stacks alone. Who waits for whom takes a record: `unhang run` makes one, unless it warns that it cannot.")
	return []Finding{d.Finding}
}

// steadyActivity counts a rank that any sample found in MPI as being there, since a polling loop is not always inside its call.
func (r *rank) steadyActivity() activity {
	latest := r.activity()
	for earlier := *r; len(earlier.samples) > 0 && latest.doing != stopped; earlier.samples = earlier.samples[:len(earlier.samples)-1] {
		if a := earlier.activity(); a.doing == inMPI {
			return a
		}
	}
	return latest
}

// stackClass is the ranks that do the same at one line.
type stackClass struct {
	activity
	ranks rankset.Set
}

// stackClasses puts the largest first.
func (j *job) stackClasses() (classes []stackClass) {
	for _, alike := range groupBy(j.ranks, func(r *rank) string { return r.steadyActivity().phrase(true) }) {
		if a := alike[0].steadyActivity(); a.doing != unseen {
			classes = append(classes, stackClass{a, numbersOf(alike)})
		}
	}
	slices.SortStableFunc(classes, func(a, b stackClass) int { return cmp.Compare(b.ranks.Len(), a.ranks.Len()) })
	return classes
}

func describeClasses(classes []stackClass, limit int) string {
	var clauses []string
	for _, c := range first(classes, limit+1) {
		clauses = append(clauses, c.ranks.Phrase()+" "+c.phrase(c.ranks.Len() == 1))
	}
	return listed(clauses, limit)
}

func (d *draft) placeClasses(classes []stackClass) {
	for _, c := range classes {
		d.place(c.frame, c.ranks)
	}
}

func (d *draft) describeStacks() {
	if classes := d.job.stackClasses(); len(classes) > 0 {
		slices.Reverse(classes)
		d.say("%s.", describeClasses(classes, 3))
		d.placeClasses(classes)
	}
}
