package races

import (
	"fmt"
	"slices"
	"strings"

	"unhang/analysis/diagnosis"
	"unhang/internal/plain"
	"unhang/internal/rankset"
	"unhang/internal/wording"
	"unhang/session"
)

// The kinds of finding that this package adds.
const (
	kindRace   = "race"
	kindFailed = "failed" // by its exit status or a hunt's check, and no match of this job is known to be why
)

// Hunted returns what a hunt has found out about the failure of a job, with the race if one is to blame. Either may be nil.
func Hunted(s *session.Session, job *session.Job) (*diagnosis.Finding, *session.Culprit) {
	if !failedInHunt(s) {
		return nil, nil
	}
	failure, c := s.Provocation.Failure, s.Provocation.Culprit
	failed := &diagnosis.Finding{Kind: kindFailed, Sites: []string{}}
	switch {
	case c != nil && c.Job != job.Number:
		failed.Summary = fmt.Sprintf("The run %s because of a race in job %d, which `unhang report --job %[2]d` shows.", failure, c.Job)
	case c != nil && c.IsWithin(job.Ranks):
		return new(Explain(s, c, failure)), c
	case failures[job.Outcome()] != "":
		return nil, nil // the diagnosis says more than that it failed
	default:
		failed.Summary = "The job " + failure + ". No single match was found to be the cause."
	}
	return failed, nil
}

// Suspected returns the match that stands out in a job that failed with these findings and was not hunted, or nil.
// It does not search if that means weighing more than so many messages.
func Suspected(s *session.Session, job *session.Job, findings []diagnosis.Finding, mostMessages int64) (*diagnosis.Finding, *session.Culprit) {
	failure := failures[job.Outcome()]
	if failure == "" || failedInHunt(s) || !mayComeFromRace(job, findings) {
		return nil, nil
	}
	c := standingOut(job, mostMessages)
	if c == nil {
		return nil, nil
	}
	return new(Explain(s, c, failure)), c
}

var failures = map[session.Outcome]string{session.Hung: "hangs", session.Crashed: "crashes"}

func failedInHunt(s *session.Session) bool {
	return s.Provocation != nil && s.Provocation.Failure != ""
}

// standingOut returns the match that stands out in a failed run, or nil.
func standingOut(stored *session.Job, mostMessages int64) *session.Culprit {
	const mostEffortInWindow, recent = 300_000_000, 16
	j, err := Read(stored)
	if err != nil {
		return nil // the other findings need no journal
	}
	search := newSuspectSearch(nil)
	for w, err := range j.windows() {
		if err != nil {
			return nil
		}
		effort := w.searchEffort()
		if mostMessages -= effort; mostMessages < 0 || effort > mostEffortInWindow || w.Doubtful {
			return nil
		}
		search.add(w)
	}
	for _, s := range search.ranked() {
		isRecent := j.latest.Ranks[s.Rank].Receives()-s.receivesBefore <= uint64(recent+stored.Ranks)
		if s.odd && s.differs >= inPath || isRecent && (s.stands() || s.differs >= inTag) {
			return j.Culprit(s, nil, session.Suspected)
		}
	}
	return nil
}

// Path puts a site into words, with its call path if that was recorded.
func Path(site session.Site) string {
	var steps []string
	for _, frame := range site.CallPath() {
		steps = append(steps, strings.TrimSpace(frame.Function+" "+frame.Site()))
	}
	if site.Library != "" {
		steps = append(steps, site.Library)
	}
	return strings.Join(steps, " > ")
}

// DescribeMessage puts a message into words.
func DescribeMessage(m session.Message) string {
	return fmt.Sprintf("%s from rank %d, tag %d, %s, at %s", m.Call, m.Sender, m.Tag, wording.Size(m.Bytes), Path(m.Site))
}

// Explain puts a race into words. Failure completes "The job ...".
func Explain(s *session.Session, c *session.Culprit, failure string) diagnosis.Finding {
	f := diagnosis.Finding{Kind: kindRace, Suspects: rankset.Of(c.Rank), Sites: []string{}, Proven: c.Evidence == session.Confirmed}
	place := func(site session.Site, rank int) {
		if name := site.String(); name != "" && !slices.Contains(f.Sites, name) {
			f.Sites, f.Places = append(f.Sites, name), append(f.Places, diagnosis.Place{Frame: site.Frame, Ranks: rankset.Of(rank)})
		}
	}
	detail := func(format string, arguments ...any) {
		f.Details = append(f.Details, fmt.Sprintf(format, arguments...))
	}
	call, _, _ := strings.Cut(c.Call, " ")
	other, good, then := "that belongs to a later receive", "In good runs it takes", "and then the job "+failure
	if c.Evidence == session.Suspected {
		good, then = "It could have taken", "which may be why the job "+failure
	}
	if c.Instead != nil {
		other = fmt.Sprintf("instead of that of rank %d", c.Instead.Sender)
	}
	f.Summary = fmt.Sprintf("A race: rank %d's %s%s took a message of rank %d %s, %s.", c.Rank, call, c.Site.At(), c.Took.Sender, other, then)
	number := ""
	if c.N > 0 {
		number = fmt.Sprintf(" (%d:%d)", c.Rank, c.N)
	}
	place(c.Site, c.Rank)
	place(c.Took.Site, int(c.Took.Sender))
	detail("The receive%s: %s, at %s.", number, c.Call, Path(c.Site))
	detail("It took: %s.", DescribeMessage(c.Took))
	if c.Instead != nil {
		place(c.Instead.Site, int(c.Instead.Sender))
		detail("%s: %s.", good, DescribeMessage(*c.Instead))
	} else {
		detail("%s nothing: the message arrives only after the rank has moved on.", good)
	}
	if c.Meant != nil {
		detail("The message that it took then goes to a later receive, at %s.", Path(*c.Meant))
	}
	detail("%s", evidence(s, c, failure))
	return f
}

func evidence(s *session.Session, c *session.Culprit, failure string) string {
	const remedy = " Keep the messages apart by tag, communicator or sender."
	switch {
	case c.Evidence == session.Suspected:
		return fmt.Sprintf("This is not confirmed. `unhang hunt %s` reruns the job with and without this match.", plain.Command(s.Path))
	case c.Evidence == session.Recurring:
		return fmt.Sprintf("With this match the job %s. Without it the job gets further, and then loses the same race again.", failure) + remedy
	case c.Repeats > 0:
		return fmt.Sprintf("Confirmed: with this match the job %s; without it, and %d more of its kind, it passes.", failure, c.Repeats) + remedy
	}
	return fmt.Sprintf("Confirmed: with this match the job %s; without it, it passes.", failure) + remedy
}
