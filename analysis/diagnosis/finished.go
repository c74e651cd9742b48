package diagnosis

import (
	"fmt"
	"maps"
	"slices"

	"unhang/internal/history"
	"unhang/internal/journal"
	"unhang/internal/rankset"
	"unhang/internal/store"
	"unhang/internal/wording"
	"unhang/internal/words"
)

// finishedOutOfStep reports the collectives that did not match in a job that finished all the same.
func (j *job) finishedOutOfStep() []Finding {
	if d := j.concurrentCollectives(Finding{}); d != nil {
		return []Finding{d.Finding}
	}
	findings := slices.Concat(j.mismatches(sureMismatch), j.skippedCollectives())
	if p := j.partings().current; p != nil && !p.isAtEnd() {
		later := j.mismatches(func(r *round) bool { return sureMismatch(r) && j.isOldMismatch(r) })
		return append([]Finding{j.describeParting(p).Finding}, later...)
	}
	if found := j.imbalances(); len(found) > 0 && len(findings) == 0 && len(j.partings().passed) == 0 {
		return []Finding{j.describeImbalances(found[0], found).Finding}
	}
	return findings
}

// unreceivedMessages makes a finding of each line that sent messages in vain.
func (j *job) unreceivedMessages() (findings []Finding) {
	lost := where(j.mail.queues, func(q *queue) bool { return q.unreceived() && j.ranks[q.To].process.Recorded })
	for _, alike := range first(groupBy(lost, func(q *queue) string { return j.line(q.Last.Site) }), mostFindings) {
		senders := ranksOf(alike, func(q *queue) int { return int(q.From) })
		receivers := ranksOf(alike, func(q *queue) int { return int(q.To) })
		d := j.newDraft(KindUnreceived, senders.Union(receivers))
		d.Proven = true
		var total int64
		for _, q := range alike {
			total += q.left
		}
		d.say("%s never received %s that %s sent with %s.", receivers.Phrase(), words.Count(total, "message"), senders.Phrase(), j.callAt(alike[0].Last.Shape))
		d.place(j.site(alike[0].Last.Site), senders)
		for _, q := range first(alike, mostLines) {
			d.detail("%s.", j.describeQueue(q))
		}
		d.detail("The job finished because MPI buffered the data. With larger messages or another library it may hang.")
		findings = append(findings, d.Finding)
	}
	return findings
}

func (j *job) describeQueue(q *queue) string {
	text := fmt.Sprintf("%s from rank %d to rank %d, tag %d", words.Count(q.left, "message"), q.From, q.To, q.Tag)
	if q.left == 1 {
		text += ", " + wording.Size(q.Last.Bytes)
	}
	if q.Comm != journal.World {
		text += " on " + j.Definitions.CommName(q.Comm)
	}
	return text
}

// skippedCollectives reports those that a finished job got through although some members never entered them.
func (j *job) skippedCollectives() (findings []Finding) {
	for _, series := range j.Moment.State.Collectives {
		if len(series.Open) == 0 || j.gravestDisagreement(&series) != nil || len(findings) == mostFindings {
			continue
		}
		r := j.round(roundID{series.Comm, series.Open[0].Number})
		if r == nil || r.uncounted || r.missing == nil || len(r.entries) == 0 || !j.among(r.missing.ranks, func(m *rank) bool { return !m.process.Recorded }).Empty() {
			continue
		}
		entered := r.members.ranks.Minus(r.missing.ranks)
		d := j.newDraft(KindCollectiveMissing, r.missing.ranks)
		d.Proven = true
		d.say("%s never entered %s, which %s called.", r.missing.ranks.Phrase(), j.operationAt(r.entries[0].Shape), entered.Phrase())
		d.place(j.site(r.entries[0].Site), entered)
		d.addLastAgreed(r)
		d.detail("The job finished because the library did not wait. With more data or another library it may hang.")
		findings = append(findings, d.Finding)
	}
	return findings
}

// bufferedSends makes a finding of each line whose sends would deadlock if MPI did not buffer them.
func (j *job) bufferedSends(stored *store.Job) (findings []Finding, err error) {
	type line struct {
		example bufferedCycle
		ranks   map[int]bool
		times   int64
		largest int64
	}
	var lines []*line
	bySite := map[string]*line{}
	s := &rerun{ranks: make([]rerunRank, stored.Ranks)}
	s.visit = func(cycle bufferedCycle) {
		site := j.line(cycle.sends[0].posted.Site)
		for _, send := range cycle.sends[1:] {
			site = min(site, j.line(send.posted.Site))
		}
		l := bySite[site]
		if l == nil {
			l = &line{example: bufferedCycle{slices.Clone(cycle.sends), slices.Clone(cycle.waits)}, ranks: map[int]bool{}}
			bySite[site] = l
			lines = append(lines, l)
		}
		l.times++
		for _, send := range cycle.sends {
			l.ranks[int(send.Rank)] = true
			l.largest = max(l.largest, send.posted.Bytes)
		}
	}
	err = s.play(stored.Windows(history.Limits{}))
	if err == nil && s.lateThreads && len(lines) > 0 {
		// Another thread may have been able to end those waits.
		lines, bySite = nil, map[string]*line{}
		err = s.play(stored.Windows(history.Limits{}))
	}
	if err != nil {
		return nil, err
	}
	for _, l := range first(lines, mostFindings) {
		d := j.newDraft(KindBuffering, rankset.Of(slices.Collect(maps.Keys(l.ranks))...))
		d.say("%s got past %s only because MPI buffered the message (%s, at most %s).",
			d.Suspects.Phrase(), j.callAt(*l.example.sends[0].posted), words.Count(l.times, "time"), wording.Size(l.largest))
		d.say("With larger messages or another network, the job deadlocks there.")
		for _, wait := range first(slices.Concat(l.example.sends, l.example.waits), mostPlaces) {
			d.place(j.site(wait.posted.Site), j.setOf(wait.Rank))
		}
		for _, wait := range first(l.example.waits, mostLines) {
			d.detail("Rank %d would wait in %s.", wait.Rank, j.operationAt(*wait.posted))
		}
		d.detail("Post the receive first with MPI_Irecv, or use MPI_Sendrecv.")
		findings = append(findings, d.Finding)
	}
	if s.incomplete {
		findings = append(findings, j.unchecked("Not all sends were", "more was in flight at once than the check can follow"))
	}
	return findings, nil
}

func (j *job) unchecked(subject, why string) Finding {
	d := j.newDraft(KindUnchecked, rankset.Set{})
	d.say("%s checked for relying on buffering: %s.", subject, why)
	return d.Finding
}
