package acceptance

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"unhang/analysis/races"
	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
	"unhang/internal/rankset"
	"unhang/session"
)

var flipsEach = flag.Int("flips", 1, "how many races of each random program to flip")

type listedRace struct {
	Rank, N, Source int
	Site, Flip      string
	Alternatives    rankset.Set
}

func racesOf(u *User, session string) []listedRace {
	u.T.Helper()
	var listed struct{ Races []listedRace }
	u.Unhang("races", session, "--json").JSON(&listed)
	return listed.Races
}

func TestFlipTurnsAPassingRunIntoTheHang(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Unhang("run", "-o", "good", "--", OpenMPI.Launch(4, OpenMPI.Build(t, "races.c"), "waitall")).Exits(0)
	want := listedRace{Rank: 2, N: 1, Source: 1, Site: Sites(t, "races.c", "here: waitall")[0], Flip: "2:1=0", Alternatives: rankset.Of(0)}
	if got := racesOf(u, "good"); fmt.Sprint(got) != fmt.Sprint([]listedRace{want}) {
		t.Errorf("the races are %+v", got)
	}
	for flip, why := range map[string]string{
		"2:1=1": "already takes", "2:2=1": "names its sender", "2:1=3": "no message that fits", "2:9=0": "has no receive 9", "2:1=4": "no rank 4", "2:1": "RANK:N=SENDER",
	} {
		u.Unhang("replay", "good", "--flip", flip).Exits(125).Says(why)
	}
	u.Unhang("replay", "good", "--flip", want.Flip, "-t", "1").Exits(124).Says("the session is in")
	// The new session is the latest, and its request that never completed can be flipped back.
	u.Unhang("report").Exits(0).Says("A race", want.Site, "not confirmed")
	u.Unhang("replay", "--flip", racesOf(u, "")[0].Flip).Exits(0)
}

func TestFlipRepeatsWhatDoesNotDependOnIt(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Unhang("run", "-o", "s", "--", OpenMPI.Launch(4, OpenMPI.Build(t, "races.c"), "apart")).Exits(0)
	races := slices.DeleteFunc(racesOf(u, "s"), func(r listedRace) bool { return r.Rank != 3 })
	race := races[len(races)/2]
	u.Unhang("replay", "s", "--flip", race.Flip, "-o", "flipped").Exits(0)
	before, after := orderOf(u, "s", 3), orderOf(u, "flipped", 3)
	if !slices.Equal(before[:race.N-1], after[:race.N-1]) || after[race.N-1].Source != race.Alternatives.First() {
		t.Errorf("the flip %s has turned %v into %v", race.Flip, before, after)
	}
	if !slices.Equal(orderOf(u, "s", 2), orderOf(u, "flipped", 2)) {
		t.Error("another rank's order has changed")
	}
}

func TestFlipThatTheLibraryPreventsIsNoHang(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Unhang("run", "-t", "1", "--", OpenMPI.Launch(4, OpenMPI.Build(t, "races.c"), "unbuffered")).Exits(0)
	u.Unhang("replay", "--flip", "3:1=0").Exits(123).Says("no hang of the program's")
}

func TestFlipAmongThreads(t *testing.T) {
	t.Parallel()
	u, program := NewUser(t), OpenMPI.Build(t, "races.c")
	u.Unhang("run", "-o", "apart", "--", OpenMPI.Launch(4, program, "threads_apart")).Exits(0)
	races := slices.DeleteFunc(racesOf(u, "apart"), func(r listedRace) bool { return r.Rank != 3 })
	race := races[len(races)/2]
	u.Unhang("replay", "apart", "--flip", race.Flip, "-o", "flipped").Exits(0)
	if got := orderOf(u, "flipped", 3)[race.N-1]; fmt.Sprintf("3:%d=%d", got.N, got.Source) != race.Flip {
		t.Errorf("the flip %s has given %+v", race.Flip, got)
	}
	u.Unhang("run", "-o", "turns", "--", OpenMPI.Launch(4, program, "threads_in_turn")).Exits(0)
	u.Unhang("replay", "turns", "--flip", racesOf(u, "turns")[0].Flip).Exits(0)
}

// recordCompetingThreads leaves the session "s", in which each of rank 2's threads got the message meant for it.
// The flip 2:1=0 gives the listener the message that the main thread needs.
func recordCompetingThreads(u *User) {
	u.T.Helper()
	run := startUntil(u, "listened", "run", "-o", "s", "--", OpenMPI.Launch(4, OpenMPI.Build(u.T, "races.c"), "threads_ordered"))
	u.Write("go", "")
	if run.wait() != 0 {
		u.T.Fatal(run.said())
	}
}

func TestFlipAmongThreadsShowsTheProgramsHang(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	recordCompetingThreads(u)
	u.Unhang("replay", "s", "--flip", "2:1=0", "-o", "flipped").Exits(124).Says(Sites(t, "races.c", "here: threads_ordered main")...)
	listener := Sites(t, "races.c", "here: threads_ordered listener")[0]
	if got := orderOf(u, "flipped", 2); len(got) != 1 || got[0].Site != listener || got[0].Source != 0 {
		t.Errorf("want only the listener's receive from rank 0, got %+v", got)
	}
}

// The flipped receive waits for ever if the other thread gets its message first. That must not pass for the program's hang.
func TestFlipAmongThreadsThatStarvesIsNoHang(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	recordCompetingThreads(u)
	u.Write("main_first", "")
	u.Unhang("replay", "s", "-t", "1", "--flip", "2:1=0").Exits(123).Says("one thread of rank 2", "no hang of the program's")
}

// scriptOf writes a job script that launches races.c once for each story.
func scriptOf(u *User, stories ...string) string {
	text := "#!/bin/sh\n"
	for _, story := range stories {
		text += strings.Join(OpenMPI.Launch(4, OpenMPI.Build(u.T, "races.c"), story), " ") + "\n"
	}
	return u.Write("job.sh", text)
}

func TestFlipInTheFirstJobOfAScript(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Unhang("run", "-o", "good", "--", scriptOf(u, "waitall", "none")).Exits(0)
	u.Unhang("races").Exits(0).Says("No race", "job 2 of 2")
	u.Unhang("races", "--job", 1).Exits(0).Says("`unhang replay --job 1 --flip 2:1=0`")
	u.Unhang("replay", "--job", 1, "--flip", "2:1=0", "-t", "1", "-o", "bad").Exits(124)
	// The script never came to its second job.
	u.Unhang("diff", "good", "bad").Exits(0).Says("job 1 of 2", "First receive that differs")
	u.Unhang("diff", "good", "bad", "--job", 2).Exits(125).Says("no job 2")
}

func checkFlips(u *User, seed int, launch []string) {
	u.T.Helper()
	u.Unhang("run", "-t", "60", "-o", "s", "--", launch).Exits(0)
	races, random := racesOf(u, "s"), rand.New(rand.NewPCG(uint64(seed), 0))
	for i := range min(*flipsEach, len(races)) {
		race, flipped := races[random.IntN(len(races))], fmt.Sprint("flipped", i)
		result := u.Unhang("replay", "s", "--flip", race.Flip, "-o", flipped)
		if result.Status == 123 && strings.Contains(result.Stderr, "no hang of the program's") {
			u.T.Logf("the library prevents %s", race.Flip)
			continue
		}
		resultOf(u.T, result)
		// The diff may be empty: the rank can still complete the same messages in the same order.
		u.Unhang("diff", "s", flipped).Exits(0)
		before, sender, err := racesJobOf(u, "s").ParseFlip(race.Flip)
		if err != nil {
			u.T.Fatal(err)
		}
		// A probe that now succeeds has become the operation that it came before.
		after, _, err := racesJobOf(u, flipped).ParseFlip(fmt.Sprintf("%d:op%d=0", before.Rank, before.Operation))
		if err != nil || after.Took.Rank != sender {
			u.T.Errorf("the flip has not come about: %+v", race)
		}
	}
}

func racesJobOf(u *User, name string) *races.Job {
	u.T.Helper()
	s, err := session.Open(u.Path(name))
	if err != nil {
		u.T.Fatal(err)
	}
	u.T.Cleanup(func() { s.Close() })
	job, err := races.Read(s.Jobs[0])
	if err != nil {
		u.T.Fatal(err)
	}
	return job
}

func TestRandomProgramsPassWithAnyFlip(t *testing.T) {
	t.Parallel()
	EachLibrary(t, func(t *testing.T, _ *User, mpi Library) {
		for seed := *firstSeed; seed < *firstSeed+max(1, *programs/3); seed++ {
			t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
				checkFlips(NewUser(t), seed, mpi.Launch(4, mpi.Build(t, "random_program.c"), seed))
			})
		}
	})
}

func TestFlipInTheTailOfACappedJournal(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Unhang("run", "-o", "s", "--journal-limit", "32K", "--", OpenMPI.Launch(4, OpenMPI.Build(t, "races.c"), "needle")).Exits(0)
	u.Unhang("replay", "s", "--flip", "3:1=1").Exits(125).Says("size limit")
	races := slices.DeleteFunc(racesOf(u, "s"), func(r listedRace) bool { return r.Rank != 3 })
	race := races[len(races)/2]
	u.Unhang("replay", "s", "--flip", race.Flip, "-o", "flipped").Exits(0)
	if got := orderOf(u, "flipped", 3)[race.N-1]; fmt.Sprintf("3:%d=%d", got.N, got.Source) != race.Flip {
		t.Errorf("the flip %s has given %+v", race.Flip, got)
	}
}

// The receive lies beyond the first window of the journal, so the plan must count calls that it does not hold.
func TestFlipLateInALongRun(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Unhang("run", "-t", "60", "-o", "s", "--", OpenMPI.Launch(2, OpenMPI.Build(t, "long_journals.c"), "late_race", 150_000)).Exits(0)
	races := racesOf(u, "s")
	if len(races) != 1 || races[0].N != 150_001 {
		t.Fatalf("the races are %+v", races)
	}
	u.Unhang("replay", "s", "--flip", races[0].Flip, "-o", "flipped").Exits(0)
	if flipped := racesOf(u, "flipped"); len(flipped) != 1 || flipped[0].Source == races[0].Source {
		t.Errorf("after the flip %s, the races are %+v", races[0].Flip, flipped)
	}
	u.Unhang("diff", "s", "flipped", "--events", 100_000).Exits(0).Says("alike in their first", "Rank 0, receive 150001")
}
