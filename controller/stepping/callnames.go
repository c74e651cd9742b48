package stepping

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"unhang/controller/protocol"
	"unhang/internal/store"
	"unhang/session"
)

// NamesCall reports whether a text is meant for ParseCall.
func NamesCall(text string) bool {
	rank, _, found := strings.Cut(text, "@")
	return found && strings.Trim(rank, "0123456789") == ""
}

// ParseCall reads "3@17", rank 3's call 17, and "3@17:before".
func ParseCall(text string) (rank int, stop protocol.CallStop, err error) {
	place, before := strings.CutSuffix(text, ":before")
	rankText, numberText, _ := strings.Cut(place, "@")
	rankNumber, rankErr := strconv.ParseUint(rankText, 10, 31)
	number, err := strconv.ParseUint(numberText, 10, 62)
	if rankErr != nil || err != nil || number == 0 {
		return 0, stop, fmt.Errorf("%q is no call; write RANK@N or RANK@N:before, such as 3@17, with N from 1", text)
	}
	return int(rankNumber), protocol.CallStop{Number: number, Before: before}, nil
}

func checkRank(ranks, rank int) error {
	if rank < 0 || rank >= ranks {
		return fmt.Errorf("there is no rank %d; the job has ranks 0 to %d", rank, ranks-1)
	}
	return nil
}

// CheckCall says why a replay cannot stop there. It can before the call that would follow a rank's last.
func CheckCall(job *session.Job, rank int, stop protocol.CallStop) error {
	if err := checkRank(job.Ranks, rank); err != nil {
		return err
	}
	moment, err := job.Moment()
	if err != nil {
		return err
	}
	last := moment.State.Ranks[rank].Operations
	switch {
	case stop.Number == 0:
		return errors.New("calls are numbered from 1")
	case stop.Number <= last:
		return checkBeginsCall(store.JobOf(job), rank, stop.Number)
	case stop.Before && stop.Number == last+1, moment.Outcome == session.Running: // the last moment of such a job may be an old one
		return nil
	}
	return fmt.Errorf("rank %d has no call %d: the numbers in its record end at %d", rank, stop.Number, last)
}

// checkBeginsCall passes a number that the journal does not have.
func checkBeginsCall(job *store.Job, rank int, number uint64) error {
	if job.HasJournal() != nil {
		return nil
	}
	call, err := job.CallBefore(rank, number+1)
	if err != nil || call.Operation == 0 || call.Operation == number {
		return err
	}
	return fmt.Errorf("rank %d has no call %d: that number belongs to a part of call %d, %s", rank, number, call.Operation, call.Name())
}
