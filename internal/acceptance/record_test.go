package acceptance

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
	"unhang/session"
)

// eachEvent visits the journal of rank 0 of a session's first job.
func eachEvent(u *User, name string, visit func(session.Event, session.Definitions)) {
	u.T.Helper()
	s := succeeds(session.Open(u.Path(name)))(u.T)
	defer s.Close()
	definitions := succeeds(s.Jobs[0].Definitions())(u.T)
	for event, err := range s.Jobs[0].Events(0) {
		if err != nil {
			u.T.Fatal(err)
		}
		visit(event, definitions)
	}
}

// detailsOf lists what an event has beyond its envelope.
func detailsOf(event session.Event, definitions session.Definitions) string {
	a := event.Arguments.Unpack()
	words := []string{event.Name().String()}
	add := func(name string, value any) {
		if text := fmt.Sprint(value); !slices.Contains([]string{"", "0", "[]", "MPI_SUCCESS"}, text) {
			words = append(words, name+text)
		}
	}
	add("tag ", event.Tag)
	add("count ", event.Count)
	for _, value := range []any{a.Type, a.Counts, a.Displacements, a.Types, a.Operator, event.Error} {
		add("", value)
	}
	for _, value := range []any{a.ReceiveCount, a.ReceiveType, a.ReceiveCounts, a.ReceiveDisplacements, a.ReceiveTypes} {
		add(">", value)
	}
	add("group ", a.Group)
	add("request ", a.Request)
	if made := definitions.Comms[a.Made]; made != nil {
		add("made ", made.Members)
	}
	return strings.Join(words, " ")
}

func TestTheRecordHasEachCallsArguments(t *testing.T) {
	EachLibrary(t, func(t *testing.T, u *User, mpi Library) {
		checkReplays(u, "s", 1, mpi.Launch(2, mpi.Build(t, "arguments.c")))
		u.Unhang("save", "s", "-o", "saved").Exits(0)
		var recorded []string
		eachEvent(u, "saved", func(event session.Event, definitions session.Definitions) {
			recorded = append(recorded, detailsOf(event, definitions))
		})
		for _, want := range []string{
			"MPI_Send tag 1 count 3 MPI_FLOAT",
			"MPI_Send tag 2 count 2 6*MPI_DOUBLE",
			"MPI_Send tag 3 count 2 5*MPI_INT",
			"MPI_Send tag 4 count 1 2*(MPI_INT, 3*MPI_DOUBLE)",
			"MPI_Recv tag 5 count 7 MPI_SHORT",
			"MPI_Sendrecv tag 6 count 1 MPI_INT",
			"MPI_Sendrecv tag 6 count 2 MPI_UNSIGNED",
			"MPI_Recv_init tag 7 count 4 MPI_LONG request 1",
			"MPI_Ssend_init tag 7 count 4 MPI_LONG request 2",
			"MPI_Recv_init tag 7 count 4 MPI_LONG request 1",
			"MPI_Ssend_init tag 7 count 4 MPI_LONG request 2",
			"MPI_Request_free request 2",
			"MPI_Reduce count 2 MPI_DOUBLE MPI_MAX",
			"MPI_Allreduce count 3 MPI_INT user-defined",
			"MPI_Gatherv count 1 MPI_INT >MPI_INT >[1 2] >[0 10]",
			"MPI_Allgather count 2 MPI_CHAR >2 >MPI_CHAR",
			"MPI_Alltoallw [1 2] [0 8] [MPI_INT MPI_FLOAT] >[1 1] >[0 16] >[MPI_INT MPI_INT]",
			"MPI_Reduce_scatter count 4 MPI_INT MPI_SUM >1 >MPI_INT >[1 3]",
			"MPI_Comm_split made [1 0]",
			"MPI_Win_allocate made [1 0]",
			"MPI_Win_post group [1]",
			"MPI_Win_start group [1]",
			"MPI_Accumulate count 2 MPI_INT MPI_BXOR >2 >MPI_INT",
			"MPI_Comm_free",
			"MPI_Send tag 8 MPI_ERR_RANK",
			"MPI_Isend tag 9 count -1 MPI_ERR_COUNT",
			"MPI_Recv tag 10 count -5 MPI_ERR_COUNT",
			"MPI_Send_init MPI_ERR_COUNT",
			"MPI_Recv tag 12 MPI_ERR_TRUNCATE",
		} {
			at := slices.Index(recorded, want)
			if at < 0 {
				t.Fatalf("no %q in the rest of the journal:\n%s", want, strings.Join(recorded, "\n"))
			}
			recorded = recorded[at+1:]
		}
	})
}

func TestSizesAndTagsThatNeverRepeatAreAllRecorded(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	checkReplays(u, "s", 1, OpenMPI.Launch(1, OpenMPI.Build(t, "shapes.c"), "varied"))
	received := 0
	eachEvent(u, "s", func(event session.Event, _ session.Definitions) {
		if !event.Receives() {
			return
		}
		if int(event.Tag) != received || int(event.Bytes) != received%1000 {
			t.Fatalf("receive %d is %+v", received, event)
		}
		received++
	})
	if received != 30000 {
		t.Errorf("the journal has %d receives", received)
	}
}

func TestAPauseAmongUntimedCallsKeepsItsPlace(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Unhang("run", "-o", "s", "--", OpenMPI.Launch(1, OpenMPI.Build(t, "shapes.c"), "pause")).Exits(0)
	const pauseBefore = 1 + 2*(2000000-1000) + 2
	var latest, pause time.Duration
	eachEvent(u, "s", func(event session.Event, _ session.Definitions) {
		if event.Operation == pauseBefore && event.Kind == session.EventEnter {
			pause = event.Time - latest
		}
		latest = event.Time
	})
	if pause < 1400*time.Millisecond {
		t.Errorf("a sleep of 1.5 s shows as %v", pause)
	}
}

func TestRequestsThatAreNeverWaitedForAreLetGo(t *testing.T) {
	EachLibrary(t, func(t *testing.T, u *User, mpi Library) {
		checkReplays(u, "s", 1, mpi.Launch(1, mpi.Build(t, "shapes.c"), "leaked"))
		freed := 0
		eachEvent(u, "s", func(event session.Event, _ session.Definitions) {
			if event.Kind == session.EventDone && event.Has(session.FlagIdle) {
				freed++
			}
		})
		if warnings := strings.Join(reportOf(u, "s").Warnings, "\n"); freed != 50000-32768 || !strings.Contains(warnings, "had not waited for") {
			t.Errorf("%d requests were let go, with the warnings %q", freed, warnings)
		}
	})
}

func TestCallPathsThatNeverRepeatAreCutShort(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Unhang("run", "--", OpenMPI.Launch(1, OpenMPI.Build(t, "shapes.c"), "branches")).Exits(0).Says("further call paths lack their outer frames")
}
