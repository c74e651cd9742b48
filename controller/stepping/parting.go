package stepping

import (
	"context"

	"unhang/analysis/question"
	"unhang/controller/protocol"
	"unhang/session"
)

// BeforeParting returns the last calls on which the ranks agreed, and a rank that went another way from there.
func BeforeParting(ctx context.Context, s *session.Session, job *session.Job) (calls protocol.CallPosition, suspect int, err error) {
	q, err := question.Of(ctx, s, job)
	if err != nil {
		return nil, 0, err
	}
	calls = protocol.CallPosition{}
	for rank, number := range q.Position() {
		calls[rank] = protocol.CallStop{Number: number}
	}
	return calls, q.Suspects[0].Rank, nil
}
