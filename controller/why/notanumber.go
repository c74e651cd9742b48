package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"unhang/analysis/diagnosis"
	"unhang/analysis/question"
	"unhang/controller"
	"unhang/controller/protocol"
	"unhang/internal/rankset"
	"unhang/internal/record"
	"unhang/internal/store"
	"unhang/internal/variables"
)

// findNotANumber takes one replay to find the first NaN that was sent, and one for the sender's variables.
func (q *inquiry) findNotANumber(lead diagnosis.Lead) (answer record.Answer, err error) {
	var senders []question.Sender
	special := controller.Options{Batch: true, Replay: &controller.Replay{WatchesNotANumber: true}}
	err = q.replays.run("to look for NaN in all that is sent", special, func(r *replay) error {
		if err := r.awaitNotANumber(lead); err != nil {
			return err
		}
		r.end()
		s, job, err := r.open()
		if err == nil {
			defer s.Close()
			senders, err = question.FirstNotANumbers(q.ctx, job)
		}
		return err
	})
	if err != nil {
		return answer, err
	}
	if len(senders) == 0 {
		return q.nothingFound(noSenderOf(lead)), nil
	}
	answer = notANumberAnswer(senders, lead)
	answer.Source = q.sourceAt(answer.Frame)
	answer.Variables, err = q.variablesBefore(senders[0])
	return answer, err
}

func noSenderOf(lead diagnosis.Lead) string {
	if lead.Site == 0 {
		return "Nothing was found: no rank has sent a NaN, and no rank has left the way of the others."
	}
	return "No rank was seen to send a NaN. The reduction may make it, as of an infinity and its negative."
}

// awaitNotANumber returns once the loop's reduction has been given one, or the record has ended.
func (r *replay) awaitNotANumber(lead diagnosis.Lead) error {
	const leastPause = 300 * time.Millisecond
	lookAt, isSeen := time.Duration(0), false
	return r.await(func() bool {
		if r.last.Elapsed < lookAt || r.last.Replaying != r.series.job.Number {
			return false
		}
		if isSeen {
			return true // the other ranks have had the time to get to that round
		}
		lookAt = r.last.Elapsed + max(leastPause, r.last.Elapsed/10)
		isSeen = r.reached() >= 1 || r.hasSentNotANumberAt(lead)
		return false
	})
}

func (r *replay) hasSentNotANumberAt(lead diagnosis.Lead) bool {
	_ = r.Flush() // what is missing now is there at the next look
	s, job, err := r.open()
	if err != nil {
		return false
	}
	defer s.Close()
	sent, _ := store.JobOf(job).NotANumbers()
	return slices.ContainsFunc(sent, func(one record.SentNotANumber) bool { return one.Site == lead.Site })
}

func notANumberAnswer(senders []question.Sender, lead diagnosis.Lead) record.Answer {
	const mostLater = 3
	first := senders[0]
	answer := record.Answer{
		Cause: record.ByNeither, Frame: first.Site.Frame, Sides: []record.Side{sideAt(first.Ranks, first.Site.Frame)},
		NotANumber: &record.NotANumber{Ranks: first.Ranks, Call: first.Call.Call.String(), Round: first.Nth},
		Summary:    fmt.Sprintf("%s sent the first NaN, %s.", capital(first.Ranks.Phrase()), sentWith(first)),
	}
	if path := first.Site.Path; len(path) > 0 {
		answer.Details = append(answer.Details, "That line was called from "+path[len(path)-1].Place()+".")
	}
	for _, later := range senders[1:min(len(senders), 1+mostLater)] {
		answer.Details = append(answer.Details, fmt.Sprintf("Later %s sent one %s.", later.Ranks.Phrase(), sentWith(later)))
	}
	if lead.Site == 0 {
		answer.Details = append(answer.Details, "If the loop's test depends on it, that is why the loop does not end. Some programs use NaN to mark a gap.")
	}
	return answer
}

func sentWith(sender question.Sender) string {
	call := "with " + sender.Site.Called(sender.Call.Call)
	if sender.Nth == 0 {
		return call
	}
	return fmt.Sprintf("%s in round %d", call, sender.Nth)
}

// variablesBefore returns a few of the sender's, those with a NaN first. The answer stands without them.
func (q *inquiry) variablesBefore(sender question.Sender) (some []variables.Variable, _ error) {
	const mostShown = 6
	rank := sender.Ranks.First()
	holds := protocol.CallPosition{rank: {Number: sender.Number, Before: true}}
	err := q.replays.run(fmt.Sprint("to read the variables of rank ", rank), controller.Options{Replay: &controller.Replay{Holds: holds}}, func(r *replay) error {
		if _, err := controller.AwaitHolds(q.ctx, r.Run, holds, r.see); err != nil {
			return err
		}
		some = r.ReadVariables(protocol.Reading{Ranks: rankset.Of(rank)}).Select(variables.Query{})
		return nil
	})
	if err != nil && q.ctx.Err() == nil {
		q.Say(fmt.Sprintf("the variables could not be read: %v", err))
	}
	some = slices.DeleteFunc(some, func(v variables.Variable) bool { return v.Values[0].Absent })
	slices.SortStableFunc(some, func(a, b variables.Variable) int { return cmp.Compare(interestOf(b, sender), interestOf(a, sender)) })
	return some[:min(len(some), mostShown)], q.ctx.Err()
}

func interestOf(v variables.Variable, sender question.Sender) (interest int) {
	if strings.Contains(v.Values[0].Text, "NaN") {
		interest += 2
	}
	if v.Function == sender.Site.Function {
		interest++
	}
	return interest
}
