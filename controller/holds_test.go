package controller_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"unhang/controller"
	"unhang/controller/agent"
	"unhang/controller/protocol"
	"unhang/internal/mpitest"
	"unhang/session"
	"unhang/ui/payload"
)

// A run starts its own binary as the agent.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == agent.Command {
		agent.Main(os.Args[2:])
		return
	}
	os.Exit(m.Run())
}

type calls = protocol.CallPosition

type heldReplay struct {
	*controller.Run
	t *testing.T
}

// replayWith replays the user's session "record" in this process.
func replayWith(t *testing.T, u *mpitest.User, holds calls, env ...string) heldReplay {
	for _, variable := range u.Env {
		if name, value, _ := strings.Cut(variable, "="); name != "" && os.Getenv(name) != value {
			t.Setenv(name, value)
		}
	}
	recorded, err := session.Open(u.Path("record"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { recorded.Close() })
	run, err := controller.Start(controller.Options{Env: env, Replay: &controller.Replay{Session: recorded, Holds: holds}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(run.Close)
	return heldReplay{run, t}
}

func (r heldReplay) await(holds calls) *protocol.Snapshot {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), mpitest.Limit)
	defer cancel()
	snapshot, err := controller.AwaitHolds(ctx, r, holds, nil)
	if err != nil {
		r.t.Fatalf("on the way to %v: %v\n%+v", holds, err, snapshot)
	}
	return snapshot
}

func (r heldReplay) hold(holds calls) *protocol.Snapshot {
	r.t.Helper()
	r.Do(protocol.Hold{Calls: holds})
	return r.await(holds)
}

func (r heldReplay) until(what string, holds func(*protocol.Snapshot) bool) (snapshot *protocol.Snapshot) {
	r.t.Helper()
	mpitest.Eventually(r.t, what, func() bool {
		snapshot = <-r.Snapshots()
		if snapshot == nil {
			r.t.Fatalf("the replay has ended without %s", what)
		}
		return holds(snapshot)
	})
	return snapshot
}

func allAt(stop protocol.CallStop) calls { return calls{0: stop, 1: stop, 2: stop} }

// checkBuffers compares the beginnings of each rank's "input > result".
func checkBuffers(t *testing.T, snapshot *protocol.Snapshot, operation uint64, wants ...string) {
	t.Helper()
	for rank, want := range wants {
		sides := map[bool]string{false: "none", true: "none"}
		for _, buffer := range snapshot.Ranks[rank].Buffers {
			if buffer.Operation == operation {
				_, values := payload.Describe(buffer.Element, buffer.ElementSize, buffer.Data)
				sides[buffer.IsResult] = fmt.Sprintf("%dB nan=%d %s", buffer.Bytes, buffer.FirstNaN, values)
			}
		}
		input, result, _ := strings.Cut(want, " > ")
		if !strings.HasPrefix(sides[false], input) || !strings.HasPrefix(sides[true], result) {
			t.Errorf("operation %d of rank %d: got %s > %s, want %s", operation, rank, sides[false], sides[true], want)
		}
	}
}

func TestRanksAreHeldAtEveryKindOfCallAndShowTheirData(t *testing.T) {
	mpitest.EachLibrary(t, func(t *testing.T, u *mpitest.User, mpi mpitest.Library) {
		u.Unhang("run", "-o", "record", "--", mpi.Launch(3, mpi.Build(t, "calls.c"))).Exits(0)
		first := calls{0: {Number: 1}, 2: {Number: 2, Before: true}}
		run := replayWith(t, u, first)
		if rank := run.await(first).Ranks[0]; rank.TID != rank.PID {
			t.Errorf("the held thread is %d, in process %d", rank.TID, rank.PID)
		}
		run.until("the free rank in its collective", func(s *protocol.Snapshot) bool {
			return s.Ranks[1].Phase == protocol.InMPI && s.Ranks[1].At == protocol.CallStop{Number: 2, Before: true}
		})

		// Rank 1 has entered it with no stop in sight, and so keeps nothing.
		sums := " > 800B nan=71 0, 3, 6"
		checkBuffers(t, run.hold(allAt(protocol.CallStop{Number: 2})), 2, "800B nan=0 0, 1, 2"+sums, "none > none", "800B nan=71 0, 1, 2"+sums)
		if rank := run.hold(allAt(protocol.CallStop{Number: 3})).Ranks[0]; rank.StopAt != 1 || rank.Payload == nil || rank.Payload.Data[0] != 2 {
			t.Errorf("the exchange shows receive %d with %v", rank.StopAt, rank.Payload)
		}
		checkBuffers(t, run.hold(allAt(protocol.CallStop{Number: 6})), 6, "4B nan=0 0 > 0B", "8B nan=0 10, 11 > 20B nan=0 0, 10, 11, 20, 21", "8B nan=0 20, 21 > 0B")
		checkBuffers(t, run.hold(allAt(protocol.CallStop{Number: 8, Before: true})), 7, "4B nan=0 1 > none", "4B nan=0 2 > none", "4B nan=0 3 > none")
		checkBuffers(t, run.hold(allAt(protocol.CallStop{Number: 8})), 7, "4B nan=0 1 > 4B nan=0 6", "4B nan=0 2 > 4B nan=0 6", "4B nan=0 3 > 4B nan=0 6")
		copied := "0B > 524288B nan=36 0, 6, 12"
		checkBuffers(t, run.hold(allAt(protocol.CallStop{Number: 9})), 9, "524288B nan=36 0, 6, 12 > 0B", copied, copied)
		checkBuffers(t, run.hold(allAt(protocol.CallStop{Number: 10})), 10, "12B nan=0 (0.5, 0) > 12B nan=0 (2.5, 1)")

		if others := run.hold(calls{1: {Number: 11, Before: true}}).Ranks; !others[0].IsHeldAt(protocol.CallStop{Number: 10}) {
			t.Errorf("rank 0 has moved with rank 1, to %v", others[0].At)
		}
		run.hold(allAt(protocol.CallStop{Number: 11}))
		run.Do(protocol.Hold{Calls: allAt(protocol.CallStop{})})
		if end := run.until("the end", func(s *protocol.Snapshot) bool { return s.Stage == protocol.Ended }); end.ExitStatus != 0 {
			t.Errorf("the replay has ended with %d, %v", end.ExitStatus, end.Divergence)
		}
	})
}

func TestABufferThatCannotBeReadIsHarmless(t *testing.T) {
	u := mpitest.NewUser(t)
	u.Unhang("run", "-o", "record", "--", mpitest.OpenMPI.Launch(1, mpitest.OpenMPI.Build(t, "calls.c"), "crash"))
	holds := calls{0: {Number: 2, Before: true}}
	checkBuffers(t, replayWith(t, u, holds).await(holds), 2, "64B nan=0 (empty) > none")
}

func TestAHoldFindsTheRecordedCallWhenThreadsTakeOtherTurns(t *testing.T) {
	u := mpitest.NewUser(t)
	u.Env = append(u.Env, "LATE_THREAD=1")
	u.Unhang("run", "-o", "record", "--", mpitest.OpenMPI.Launch(1, mpitest.OpenMPI.Build(t, "calls.c"), "threads")).Exits(0)
	recorded, err := session.Open(u.Path("record"))
	if err != nil {
		t.Fatal(err)
	}
	defer recorded.Close()
	// On a busy machine the late thread may be the first all the same, so the record says which call is whose.
	var barriers []session.Event
	for event, err := range recorded.Jobs[0].Events(0) {
		if err != nil {
			t.Fatal(err)
		}
		if event.Begins() && event.Thread != 0 && (len(barriers) == 0 || event.Thread == barriers[0].Thread) {
			barriers = append(barriers, event)
		}
	}
	holds := calls{0: {Number: barriers[2].Operation}}
	run := replayWith(t, u, holds, "LATE_THREAD=0")
	if rank := run.await(holds).Ranks[0]; rank.TID == rank.PID || !rank.Threaded {
		t.Errorf("thread %d of process %d is held, and threaded is %v", rank.TID, rank.PID, rank.Threaded)
	}
	passed := func(s *protocol.Snapshot, round int) int {
		others := func(line session.Line) bool { return !strings.HasSuffix(line.Text, fmt.Sprint("round ", round)) }
		return len(slices.DeleteFunc(slices.Clone(s.Output), others))
	}
	end := run.until("the other thread's end", func(s *protocol.Snapshot) bool { return passed(s, 5) == 1 && passed(s, 2) == 2 })
	if passed(end, 3) != 1 {
		t.Errorf("the thread is not held in its third call: %v", end.Output)
	}
}

func TestReplayUntilACall(t *testing.T) {
	u := mpitest.NewUser(t)
	u.Unhang("run", "-o", "record", "--", mpitest.OpenMPI.Launch(3, mpitest.OpenMPI.Build(t, "calls.c"))).Exits(0)
	u.Unhang("replay", "record", "--until", "2@9").Exits(0).Says("at call 9 of rank 2")
	for place, cause := range map[string]string{
		"3@1": "there is no rank 3", "0@12": "end at 11", "0@4": "a part of call 3, MPI_Sendrecv", "0@0": "write RANK@N", "0@2:after": "write RANK@N",
	} {
		u.Unhang("replay", "record", "--until", place).Exits(protocol.ExitFailed).Says(cause)
	}
}
