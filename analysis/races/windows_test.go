package races

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"unhang/internal/history"
	"unhang/internal/mpi"
	"unhang/internal/sessiontest"
	"unhang/internal/store"
	"unhang/session"
)

func drawLimits(r *rapid.T) history.Limits {
	return history.Limits{Size: rapid.IntRange(1, 40).Draw(r, "size"), Ahead: rapid.IntRange(1, 100).Draw(r, "ahead")}
}

// drawJob returns a way to read one random job again and again.
func drawJob(t *testing.T, r *rapid.T, mostRanks int) func(history.Limits) *Job {
	dir := sessiontest.RandomJob{
		Seed: rapid.Uint64().Draw(r, "seed"), Ranks: rapid.IntRange(2, mostRanks).Draw(r, "ranks"), Steps: 400,
		Hosts: 2, Skew: rapid.Int64Range(0, 50).Draw(r, "skew"), Leaks: rapid.Bool().Draw(r, "leaks"),
	}.Write(t)
	return func(limits history.Limits) *Job {
		stored := sessiontest.Open(t, dir).Jobs[0]
		store.JobOf(stored).ForceLimits(limits)
		return must(Read(stored))
	}
}

func racesOf(s *Survey) (all []Race) {
	for _, g := range s.Groups {
		for race, err := range s.Each(g) {
			all = append(all, must(race, err))
		}
	}
	return all
}

func byChoice(s *Survey) map[Choice]Race {
	races := map[Choice]Race{}
	for _, race := range racesOf(s) {
		races[race.Choice] = race
	}
	return races
}

func probesOf(s *Survey) map[string]int {
	counts := map[string]int{}
	for _, probe := range s.Probes {
		counts[fmt.Sprint(probe.Probe, probe.Receive)] += probe.Count
	}
	return counts
}

func TestWindowsShowNoFalseRaceAndMissNoneUnsaid(t *testing.T) {
	complete := 0
	rapid.Check(t, func(r *rapid.T) {
		read := drawJob(t, r, 4)
		whole, windowed := must(read(history.Limits{}).Survey(1000)), must(read(drawLimits(r)).Survey(1000))
		want, got := byChoice(whole), byChoice(windowed)
		if whole.Wildcards != windowed.Wildcards || len(got) != windowed.Races || !maps.Equal(probesOf(whole), probesOf(windowed)) {
			r.Fatalf("the windows give %+v, and the whole %+v", windowed, whole)
		}
		for c, race := range got {
			if _, listed := want[c]; !listed && race.Posted.Call.Kind() == mpi.Probe && len(whole.Probes) > 0 {
				continue // the whole lists this race under the probe's receive, which the window had not come to
			}
			if !race.Senders.Minus(want[c].Senders).Empty() || race.Took != want[c].Took {
				r.Fatalf("the windows give %+v, and the whole %+v", race, want[c])
			}
		}
		if !windowed.IsComplete() {
			return
		}
		complete += len(want)
		for c, race := range want {
			if race.Senders.String() != got[c].Senders.String() || race.Differs&ofKind != got[c].Differs&ofKind {
				r.Fatalf("the windows give %+v, and the whole %+v", got[c], race)
			}
		}
	})
	t.Logf("%d races were in complete surveys", complete)
}

// A rival's sender has left a collective that the receiver enters only beyond the window.
func TestAPhaseBeyondTheWindowIsOwnedUp(t *testing.T) {
	job := sessiontest.RandomJob{Ranks: 3, Steps: 400, Hosts: 2, Skew: 35}
	checkKind(t, job, history.Limits{Size: 2, Ahead: 99}, Choice{Rank: 0, Operation: 38})
}

func TestAReceiverThatCompletesBeyondTheWindowIsOwnedUp(t *testing.T) {
	job := sessiontest.RandomJob{Seed: 0x5f13, Ranks: 4, Steps: 400, Hosts: 2, Skew: 8}
	checkKind(t, job, history.Limits{Size: 10, Ahead: 100}, Choice{Rank: 3, Operation: 4})
}

func checkKind(t *testing.T, job sessiontest.RandomJob, limits history.Limits, c Choice) {
	dir := job.Write(t)
	survey := func(limits history.Limits) *Survey {
		stored := sessiontest.Open(t, dir).Jobs[0]
		store.JobOf(stored).ForceLimits(limits)
		return must(must(Read(stored)).Survey(1000))
	}
	want := byChoice(survey(history.Limits{}))[c].Differs & ofKind
	if want&inPhase == 0 {
		t.Fatal("the race does not differ in phase")
	}
	if s := survey(limits); s.IsComplete() && byChoice(s)[c].Differs&ofKind != want {
		t.Error("the windows miss a difference, and do not say so")
	}
}

// gather has all ranks send to the first in each round, in an order that changes. Each has its own size of message.
func gather(t testing.TB, ranks, rounds int) *sessiontest.Builder {
	b, random := sessiontest.New(t, ranks), rand.New(rand.NewPCG(1, 1))
	for range rounds {
		order := random.Perm(ranks - 1)
		for _, sender := range order {
			b.Send(sender+1, 0, sender, 1)
		}
		for _, sender := range order {
			b.Complete(0, b.Post(0, "Irecv", anyone, anyTag, 2), "Irecv", sender+1, sender)
		}
		b.Barrier(3)
	}
	return b
}

func TestAJobThatMeetsOftenHasTheSameRacesInWindows(t *testing.T) {
	path := gather(t, 5, 300).Open(nil).Path
	survey := func(limits history.Limits, room int) *Survey {
		j := must(Read(sessiontest.Open(t, path).Jobs[0]))
		store.JobOf(j.Stored).ForceLimits(limits)
		j.spillAfter = room
		s := must(j.Survey(All))
		t.Cleanup(s.Close)
		return s
	}
	whole, windowed := survey(history.Limits{}, 1<<20), survey(history.Limits{Size: 50, Ahead: 60}, 500)
	if whole.Races != 3*300 || !windowed.IsComplete() || windowed.spill.file == nil {
		t.Fatalf("there are %d races, and the windows say %q", whole.Races, windowed.Limits())
	}
	if !reflect.DeepEqual(racesOf(whole), racesOf(windowed)) {
		t.Error("the lists differ")
	}
}

func TestARivalBeyondTheWindowIsOwnedUp(t *testing.T) {
	b := sessiontest.New(t, 3)
	b.Send(1, 0, 0, 1)
	b.Receive(0, 1, 0, 2, true)
	for range 200 {
		b.Send(2, 1, 5, 3)
		b.Receive(1, 2, 5, 4, false)
	}
	b.Send(2, 0, 0, 1)
	j := jobOf(t, b)
	store.JobOf(j.Stored).ForceLimits(history.Limits{Size: 10, Ahead: 10})
	if s := must(j.Survey(1)); s.Races != 0 || s.IsComplete() || len(s.Limits()) != 1 {
		t.Errorf("there are %d races, and the limits are %q", s.Races, s.Limits())
	}
}

func TestACrowdHasTheRacesOfItsMembers(t *testing.T) {
	inCrowds := 0
	rapid.Check(t, func(r *rapid.T) {
		read := drawJob(t, r, 12)
		single, crowded := read(history.Limits{}), read(history.Limits{})
		crowded.crowded = 0
		describe := func(j *Job) (races []string) {
			w := must(j.firstWindow(func(*window) bool { return true }))
			for race := range w.races() {
				races = append(races, fmt.Sprintln(race.choice, w.senders(race), int(race.differs()), int(race.strongest().differs&^(inSize|inPrelude))))
				if race.crowd != nil {
					inCrowds++
				}
			}
			return races
		}
		if want, got := describe(single), describe(crowded); !reflect.DeepEqual(got, want) {
			r.Fatalf("crowds give\n%v\nand single messages\n%v", got, want)
		}
	})
	if inCrowds == 0 {
		t.Error("no race had a crowd")
	}
}

func TestEachListedRaceIsFoundByItsName(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		j := drawJob(t, r, 4)(drawLimits(r))
		races := racesOf(must(j.Survey(All)))
		if len(races) == 0 {
			return
		}
		race := rapid.SampledFrom(races).Draw(r, "race")
		match, sender, err := j.ParseFlip(race.FlipName(race.Rival.Rank))
		if err != nil || match.Choice != race.Choice {
			r.Fatalf("%s is read as %s (%v)", race.Name(), match.Name(), err)
		}
		w, chosen, _ := j.locate(match.Choice)
		if send, err := w.offered(chosen, sender); send == session.None || w.send(send) != race.Rival {
			r.Fatalf("%s is offered %v, and not %v (%v)", race.Name(), w.send(send), race.Rival, err)
		}
	})
}

// BenchmarkSenders has the same number of wildcards at each size, so equal times mean that the senders do not count.
func BenchmarkSenders(b *testing.B) {
	const wildcards = 32_768
	for _, senders := range []int{64, 512, 4096} {
		j := jobOf(b, gather(b, senders+1, wildcards/senders))
		for _, work := range []struct {
			name string
			do   func()
		}{
			{"races", func() { must(j.Survey(2)) }},
			{"hunt", func() { must(j.Candidates(nil, Norm{})); must(j.Suspects(nil)) }},
		} {
			b.Run(fmt.Sprintf("%s/%d", work.name, senders), func(b *testing.B) {
				for b.Loop() {
					work.do()
				}
			})
		}
	}
}
