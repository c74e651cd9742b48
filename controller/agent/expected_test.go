package agent

import (
	"testing"

	"unhang/internal/journal"
)

func TestAThreadThatLagsKeepsItsEventsWhileOthersReadOn(t *testing.T) {
	const blocks = 3
	reused := journal.Block{Shapes: make([]journal.Shape, 2), Sequence: []uint16{0, 1}, Times: make([]int64, 2)}
	read := 0
	v := &verifier{threads: map[uint32]*verifiedThread{0: {cut: 100}, 1: {cut: 100}}}
	v.nextBlock = func() (*journal.Block, error, bool) {
		read++
		for thread := range reused.Shapes {
			reused.Shapes[thread] = journal.Shape{Thread: uint32(thread), Tag: int32(read)}
		}
		return &reused, nil, read <= blocks
	}
	for identity := range uint32(2) {
		thread := v.thread(identity)
		for tag := int32(1); tag <= blocks; tag++ {
			next, found := v.peek(thread)
			if !found || next.shape.Tag != tag || next.shape.Thread != identity {
				t.Fatalf("event %d of thread %d is %+v", tag, identity, next.shape)
			}
			thread.expected.dropFirst()
		}
	}
}
