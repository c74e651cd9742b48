package diagnosis

import (
	"fmt"
	"slices"
	"strings"

	"unhang/internal/rankset"
	"unhang/internal/record"
	"unhang/session"
	"unhang/stat"
)

// An exit or an exception takes one rank off the way of the others. The calls that it makes from then on are only a symptom.

// departure is how a rank left its way. Ranks with equal ones are told of together.
type departure struct {
	verb    string // such as "called sys.exit(1)"; empty for a rank that has not left
	frame   stat.Frame
	library string // the function of one that frame calls
	site    session.SiteID
}

func (j *job) departureOf(r *rank) departure {
	p := r.process
	switch {
	case p.Exit.How != "" && j.exitsEarly(r):
		return j.exitOf(r)
	case p.Exception.Type != "" && !p.Exception.Over && len(r.waits) > 0:
		return j.exceptionOf(r)
	}
	return departure{}
}

func (j *job) exitOf(r *rank) departure {
	switch exit := r.process.Exit; {
	case exit.How == "":
		return departure{verb: fmt.Sprint("exited with status ", r.process.ExitStatus)}
	case exit.How == record.NativeExit:
		return j.departureAt(exit.Site, fmt.Sprint("exited with status ", exit.Status))
	case strings.HasPrefix(exit.How, "SystemExit"):
		return j.departureAt(exit.Site, "raised "+exit.How)
	default:
		return j.departureAt(exit.Site, "called "+exit.How)
	}
}

func (j *job) exceptionOf(r *rank) departure {
	exception := r.process.Exception
	if j.Definitions.Sites[exception.Site].Module == "" {
		return j.departureAt(exception.Site, "raised "+exception.Type)
	}
	return j.departureAt(exception.Site, "threw "+exception.Type)
}

func (j *job) departureAt(id session.SiteID, verb string) departure {
	site := j.Definitions.Sites[id]
	if site.Kind == stat.System {
		return departure{verb: verb}
	}
	return departure{verb, site.Frame, site.Library, id}
}

func (d departure) String() string {
	if d.library != "" {
		return d.verb + " in " + d.library + ", called at " + d.frame.Place()
	}
	return d.verb + within(d.frame)
}

func (d *draft) placeDeparture(how departure, ranks rankset.Set) {
	d.place(how.frame, ranks)
	d.placeCallers(how.site, ranks)
	if path := d.job.pathText(how.site); path != "" {
		d.detail("%s got there by %s.", ranks.Phrase(), path)
	}
}

// placeCallers is for a line that may be in a helper which every failure goes through.
func (d *draft) placeCallers(site session.SiteID, ranks rankset.Set) {
	const mostFrames = 3
	callers := d.job.Definitions.Sites[site].Path
	for _, frame := range slices.Backward(callers[max(0, len(callers)-mostFrames):]) {
		d.place(frame, ranks)
	}
}

// exitsEarly leaves out the exit(0) or sys.exit(main()) at which every rank would end: the last lines of the outermost function.
func (j *job) exitsEarly(r *rank) bool {
	exit := r.process.Exit
	path := j.Definitions.Sites[exit.Site].CallPath()
	if exit.Status != 0 {
		return true
	}
	for _, other := range j.ranks {
		if other.process.Exit.How != "" || len(other.waits) == 0 {
			continue
		}
		theirs := j.Definitions.Sites[other.waits[0].Site].CallPath()
		fork := 0
		for fork < min(len(path), len(theirs))-1 && path[fork].Site() == theirs[fork].Site() {
			fork++
		}
		// An exit below a line that both have passed, or above the other's line, cuts the way short.
		isBelow := fork < len(path)-1 && path[fork].Site() == theirs[fork].Site()
		return isBelow || functionOf(path[fork]) == functionOf(theirs[fork]) && path[fork].Line < theirs[fork].Line
	}
	return false
}

func (j *job) hasDeparted(r *rank) bool { return j.departureOf(r).verb != "" }

// sayDeparture begins a finding with the first departure among some ranks, and blames those that have taken it.
func (d *draft) sayDeparture(ranks rankset.Set) {
	j := d.job
	groups := groupBy(j.each(ranks), j.departureOf)
	how := j.departureOf(groups[0][0])
	d.Suspects = numbersOf(groups[0])
	d.say("%s %s.", d.Suspects.Phrase(), how)
	d.placeDeparture(how, d.Suspects)
	for _, alike := range first(groups[1:], mostLines) {
		other := j.departureOf(alike[0])
		d.detail("%s %s.", numbersOf(alike).Phrase(), other)
		d.place(other.frame, numbersOf(alike))
	}
	d.detail("A rank that gives up alone has to call MPI_Abort, or tell the others first.")
}

// stuckOnTheWayOut finds ranks that wait in a destructor or a handler, which an exit or an exception has run on them alone.
func (j *job) stuckOnTheWayOut(symptom Finding) *draft {
	departed := j.among(j.ranksThatAre(waiting), j.hasDeparted)
	if departed.Empty() || departed.Len() == len(j.ranks) || !j.isStandstill(symptom) {
		return nil
	}
	if p := j.partings().current; p != nil {
		const roundsOnTheWayOut = 2
		if p.roundsSince > roundsOnTheWayOut {
			return nil // the wrong data may have brought the failure about
		}
		p.told = true
	}
	d := j.newDraft(symptom.Kind, departed)
	d.sayDeparture(departed)
	needs := j.tellingNeeds(d.Suspects)
	during := "With that exception in flight or being handled"
	if j.ranks[d.Suspects.First()].process.Exit.How != "" {
		during = "On the way out"
	}
	d.say("%s, %s.", during, j.clauses(needs, 1))
	d.placeNeeds(needs)
	return d
}

// withCircumstances adds to the first finding what else is known of the way that its suspects took.
func (j *job) withCircumstances(findings []Finding) []Finding {
	if len(findings) == 0 || !j.isStandstill(findings[0]) && !isDeath(findings[0]) && findings[0].Kind != KindEarlyFinalize {
		return findings
	}
	d := j.redraft(findings[0])
	d.addException()
	d.addFinalizer()
	d.addHashSeeds()
	return slices.Concat([]Finding{d.Finding}, findings[1:])
}

// addException tells of one that only some ranks have had, just before their last call.
func (d *draft) addException() {
	j := d.job
	had := j.ranksWhere(func(r *rank) bool { return r.process.Exception.Type != "" })
	suspects := j.among(had.Intersect(d.Suspects), func(r *rank) bool { return !j.hasDeparted(r) || isDeath(d.Finding) })
	if suspects.Empty() || had.Len() == len(j.ranks) || j.failureInOutput() != nil {
		return
	}
	thrown := j.exceptionOf(j.ranks[suspects.First()])
	suspects = j.among(suspects, func(r *rank) bool { return j.exceptionOf(r) == thrown })
	d.say("Just before, %s %s, which may be why.", suspects.Phrase(), thrown)
	d.place(thrown.frame, suspects)
	if d.Kind == KindEarlyFinalize && !j.hasDeparted(j.ranks[suspects.First()]) {
		d.lead(thrown.frame)
	}
}

// addFinalizer tells of a call that Python has made for an object that went away.
func (d *draft) addFinalizer() {
	for _, r := range d.job.each(d.Suspects) {
		if len(r.waits) == 0 {
			continue
		}
		path := d.job.Definitions.Sites[r.waits[0].Site].WholePath()
		i := slices.IndexFunc(path, func(frame stat.Frame) bool { return frame.Function == "__del__" })
		if i < 0 {
			continue
		}
		d.say("Rank %d is in a destructor, %s, which Python's garbage collector runs at a time of its own on each rank.", r.number, withSite("__del__", path[i]))
		d.detail("Free the object with an explicit call or a `with` block, at the same point on all ranks.")
		if path[i].Own() {
			d.place(path[i], r.alone.ranks)
			d.lead(path[i])
		}
		return
	}
}

// lead makes one of the places the first.
func (d *draft) lead(frame stat.Frame) {
	if i := slices.Index(d.Sites, frame.Place()); i > 0 {
		site, place := d.Sites[i], d.Places[i]
		d.Sites = slices.Insert(slices.Delete(d.Sites, i, i+1), 0, site)
		d.Places = slices.Insert(slices.Delete(d.Places, i, i+1), 0, place)
	}
}

// failedExits is for a job whose ranks have all finalized.
func (j *job) failedExits() (findings []Finding) {
	failed := where(j.ranks, func(r *rank) bool { return r.process.Exited && r.process.ExitStatus != 0 })
	for _, alike := range first(groupBy(failed, j.exitOf), mostFindings) {
		d := j.newDraft(KindExitStatus, numbersOf(alike))
		d.Proven = true
		exit, after := j.exitOf(alike[0]), ""
		if failure := j.failureInOutput(); failure != nil {
			after = ", after " + failure.describe()
			d.place(failure.frame, d.Suspects)
		}
		d.say("%s %s%s.", d.Suspects.Phrase(), exit, after)
		d.placeDeparture(exit, d.Suspects)
		d.addErrorOutput()
		findings = append(findings, d.Finding)
	}
	return findings
}
