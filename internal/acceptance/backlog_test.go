package acceptance

import (
	"fmt"
	"strings"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

// floodMessages is enough for the shim to keep some as handles and the rest as copies.
const floodMessages = 18000

// floodBothWays returns two launch lines with the same calls. Rank 2 sends first in the one, and rank 1 in the other.
// So in a replay of the one by the other, all of rank 1's messages lie before those that are due.
func floodBothWays(t *testing.T, mpi Library, how string) (recorded, replayed []string) {
	program := mpi.Build(t, "flood.c", "-pthread")
	replayed = mpi.Launch(3, program, floodMessages, strings.Fields(how), "stored", "turns")
	return Words(replayed, "down"), replayed
}

func checkReplaysAs(u *User, recorded, replayed []string) {
	u.T.Helper()
	want := resultOf(u.T, u.Unhang("run", "-t", "60", "-o", "s", "--", recorded))
	if got := resultOf(u.T, u.Unhang("replay", "s", "--yes", "--", replayed)); got != want {
		u.T.Errorf("recorded %s, replayed %s", want, got)
	}
}

func TestMessagesThatComeTooEarlyAreReplayedInOrder(t *testing.T) {
	t.Parallel()
	cases := []string{"send mixed anytag gaps", "send mixed tags", "send mixed gaps bottom", "send irecv short", "send recv short", "send waitany", "send waitall", "send recv leftover"}
	EachLibrary(t, func(t *testing.T, _ *User, mpi Library) {
		for _, how := range cases {
			t.Run(how, func(t *testing.T) {
				if !mpi.Spins && how != cases[0] {
					Thorough(t) // Open MPI's messages are not set aside
				}
				recorded, replayed := floodBothWays(t, mpi, how)
				checkReplaysAs(NewUser(t), recorded, replayed)
			})
		}
		t.Run("Fortran", func(t *testing.T) {
			launch := mpi.Launch(3, mpi.Build(t, "flood.F90"), floodMessages)
			checkReplaysAs(NewUser(t), Words(launch, 2), Words(launch, 1))
		})
	})
}

// These are smaller, since MPICH searches past the other communicator's messages in the plain run too.
// The two threads also keep getting each other's request handles.
func TestEarlyMessagesOnSeveralCommunicators(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"comms", "threads"} {
		t.Run(how, func(t *testing.T) {
			launch := MPICH.Launch(4, MPICH.Build(t, "flood.c", "-pthread"), 2000, "send", "mixed", how, "stored", "turns")
			checkReplaysAs(NewUser(t), Words(launch, "down"), launch)
		})
	}
}

func TestAReplayPostsManyReceivesWhoseSendersWaitForThat(t *testing.T) {
	t.Parallel()
	launch := MPICH.Launch(3, MPICH.Build(t, "flood.c", "-pthread"), 1000, "send", "waitall", "posted", "turns")
	checkReplaysAs(NewUser(t), Words(launch, "down"), launch)
}

func TestEarlyMessagesCanBeSteppedToAndFlipped(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	recorded, replayed := floodBothWays(t, MPICH, "send mixed")
	u.Unhang("run", "-o", "s", "--", recorded).Exits(0)
	u.Unhang("replay", "s", "--yes", "--until", "0:35000", "--", replayed).Exits(0).Says("receive 35000 of rank 0")

	// After the flip the rank runs free, and its wildcards must find what was set aside.
	const flipped = 1001
	other := 3 - orderOf(u, "s", 0)[flipped-1].Source
	u.Unhang("replay", "s", "--yes", "--flip", fmt.Sprint("0:", flipped, "=", other), "-o", "flipped", "--", replayed).Exits(0).Says("result 36000")
	if got := orderOf(u, "flipped", 0)[flipped-1].Source; got != other {
		t.Errorf("the flipped receive took rank %d's message", got)
	}
}

func TestASynchronousSendAmongEarlyMessagesHangsAgain(t *testing.T) {
	t.Parallel()
	for how, call := range map[string]string{"ssend": "MPI_Ssend(", "issend": "MPI_Wait(&never_received"} {
		t.Run(how, func(t *testing.T) {
			u := NewUser(t)
			recorded, replayed := floodBothWays(t, MPICH, "send recv "+how)
			site := Sites(t, "flood.c", call)[0]
			u.Unhang("run", "-t", "60", "-o", "s", "--", recorded).Exits(124).Says(site)
			u.Unhang("replay", "s", "--yes", "--", replayed).Exits(124).Says(site)
		})
	}
}

// BenchmarkReplayOfAFlood compares a replay with its record, not with a plain run.
func BenchmarkReplayOfAFlood(b *testing.B) {
	cases := []string{"send recv", "send irecv", "send persistent gaps", "send probe anytag", "send improbe", "send waitany", "send waitall"}
	for _, mpi := range []Library{OpenMPI, MPICH} {
		for _, how := range cases {
			b.Run(mpi.Name+"/"+how, func(b *testing.B) {
				u := benchUser(b)
				launch := mpi.Launch(4, mpi.Build(b, "flood.c", "-pthread"), 100000, strings.Fields(how))
				record := func() Result { return u.Unhang("run", "--", launch) }
				record().Exits(0)
				reportRatio(b, max(1, *pairs/2), record, func() Result { return u.Unhang("replay") })
			})
		}
	}
}
