package races

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"unhang/internal/journal"
	"unhang/internal/sessiontest"
	"unhang/internal/store"
	"unhang/session"
)

const anyone, anyTag = journal.PeerAny, journal.TagAny

func jobOf(t testing.TB, b *sessiontest.Builder) *Job {
	job, err := Read(b.Open(nil).Jobs[0])
	if err != nil {
		t.Fatal(err)
	}
	return job
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func flipsOf(j *Job) (flips []string) {
	for w, err := range j.windows() {
		for race := range must(w, err).races() {
			match := w.match(race.choice)
			for _, rival := range race.rivals {
				flips = append(flips, match.FlipName(rival.send.Rank))
			}
		}
	}
	return flips
}

// allows is Flip without the order, which a generated session lacks.
func allows(j *Job, c Choice, sender int32) error {
	w, chosen, err := j.locate(c)
	if err != nil {
		return err
	}
	send, err := w.offered(chosen, sender)
	if err == nil {
		_, err = w.cutFor(chosen, send, nil)
	}
	return err
}

func TestMatchingRulesDecideWhatRaces(t *testing.T) {
	for name, c := range map[string]struct {
		write   func(b *sessiontest.Builder)
		races   string
		refused string // why 0:1=2 is impossible
	}{
		"two senders": {races: "0:1=2", write: func(b *sessiontest.Builder) {
			b.Send(1, 0, 0, 1)
			b.Send(2, 0, 0, 1)
			b.Receive(0, 1, 0, 2, true)
			b.Receive(0, 2, 0, 2, true)
		}},
		"another tag": {refused: "no message that fits", write: func(b *sessiontest.Builder) {
			b.Send(1, 0, 0, 1)
			b.Send(2, 0, 5, 1)
			b.Receive(0, 1, 0, 2, true)
		}},
		"a named sender": {refused: "names its sender", write: func(b *sessiontest.Builder) {
			b.Send(1, 0, 0, 1)
			b.Send(2, 0, 0, 1)
			b.Receive(0, 1, 0, 2, false)
		}},
		"a barrier between": {refused: "only after", write: func(b *sessiontest.Builder) {
			b.Send(1, 0, 0, 1)
			b.Receive(0, 1, 0, 2, true)
			b.Barrier(3)
			b.Send(2, 0, 0, 1)
		}},
		"a synchronous sender passes the word": {refused: "only after", write: func(b *sessiontest.Builder) {
			posted := b.Post(0, "Irecv", anyone, 0, 2)
			b.Complete(1, b.Post(1, "Issend", 0, 0, 1), "Issend", 0, 0)
			b.Send(1, 2, 0, 3)
			b.Receive(2, 1, 0, 4, false)
			b.Send(2, 0, 0, 5)
			b.Complete(0, posted, "Irecv", 1, 0)
		}},
		"an earlier receive has the claim": {refused: "no message that fits", write: func(b *sessiontest.Builder) {
			b.Post(0, "Irecv", 2, 0, 3)
			b.Send(1, 0, 0, 1)
			b.Send(2, 0, 0, 1)
			b.Receive(0, 1, 0, 2, true)
		}},
		"an earlier wildcard still waits": {refused: "posted earlier", write: func(b *sessiontest.Builder) {
			earlier := b.Post(0, "Irecv", anyone, 7, 3)
			b.Send(1, 0, 0, 1)
			b.Send(2, 0, 7, 1)
			b.Complete(0, b.Post(0, "Irecv", anyone, anyTag, 2), "Irecv", 1, 0)
			b.Send(0, 1, 1, 4)
			b.Receive(1, 0, 1, 5, false)
			b.Send(1, 0, 7, 6)
			b.Complete(0, earlier, "Irecv", 1, 7)
		}, races: "0:2=2"},
	} {
		t.Run(name, func(t *testing.T) {
			b := sessiontest.New(t, 3)
			c.write(b)
			j := jobOf(t, b)
			if got := strings.Join(flipsOf(j), " "); got != c.races {
				t.Errorf("the races are %q, not %q", got, c.races)
			}
			match, sender, err := j.ParseFlip("0:1=2")
			if err == nil {
				err = allows(j, match.Choice, sender)
			}
			if (err == nil) != (c.refused == "") || err != nil && !strings.Contains(err.Error(), c.refused) {
				t.Errorf("the flip gives %v, want %q", err, c.refused)
			}
		})
	}
}

func TestRaceOfTwoKindsComesBeforeAFarm(t *testing.T) {
	b := sessiontest.New(t, 4)
	b.Farm(4, 10_000)
	b.Send(1, 3, 5, 20)
	b.Send(2, 3, 5, 21)
	b.Receive(3, 1, 5, 22, true)
	b.Receive(3, 2, 5, 23, true)
	j := jobOf(t, b)
	groups := must(j.Survey(1)).Groups
	if len(groups) != 2 || groups[0].Site.Line != 22 || groups[0].Differs.String() != "receiver, path" || groups[1].Differs != 0 || groups[1].Count < 10_000 {
		t.Fatalf("there are %d groups, and the first is at %v and differs in %v", len(groups), groups[0].Site, groups[0].Differs)
	}
	if first := must(j.Candidates(nil, Norm{}))[0]; first.Choice != groups[0].First[0].Choice {
		t.Errorf("a hunt would start with %s", first.Name())
	}
}

func TestAWildcardIsStarvedOnlyIfAMessageFits(t *testing.T) {
	for tag, want := range []bool{true, false} {
		b := sessiontest.New(t, 2)
		b.Send(1, 0, tag, 1)
		b.Await(0, anyone, 0, 2)
		if got := jobOf(t, b).HasStarvedWildcard(); got != want {
			t.Errorf("a message with tag %d gives %t", tag, got)
		}
	}
}

// simulatedRun is a script of nonblocking calls for each rank, and an MPI that delivers their messages in a random order.
type simulatedRun struct {
	*sessiontest.Builder
	inFlight, unexpected []simulatedMessage
	posted, matched      [][]simulatedReceive
}

type simulatedMessage struct{ from, to, tag int }

type simulatedReceive struct {
	number uint64
	simulatedMessage
}

func (r simulatedReceive) accepts(m simulatedMessage) bool {
	return r.to == m.to && (r.from == anyone || r.from == m.from) && (r.tag == anyTag || r.tag == m.tag)
}

func (s *simulatedRun) step(random *rand.Rand) {
	rank := random.IntN(len(s.posted))
	switch action := random.IntN(4); {
	case action == 0:
		m := simulatedMessage{rank, random.IntN(2), random.IntN(2)}
		s.Send(m.from, m.to, m.tag, 1)
		s.inFlight = append(s.inFlight, m)
	case action == 1:
		r := simulatedReceive{simulatedMessage: simulatedMessage{max(anyone, random.IntN(8)-5), rank, random.IntN(3) - 1}}
		r.number = s.Post(rank, "Irecv", r.from, r.tag, 2)
		if at := slices.IndexFunc(s.unexpected, r.accepts); at >= 0 {
			s.matched[rank], s.unexpected = append(s.matched[rank], simulatedReceive{r.number, s.unexpected[at]}), slices.Delete(s.unexpected, at, at+1)
		} else {
			s.posted[rank] = append(s.posted[rank], r)
		}
	case action == 2:
		s.deliver(slices.IndexFunc(s.inFlight, func(m simulatedMessage) bool { return m.from == rank }))
	case len(s.matched[rank]) > 0:
		s.complete(rank, random.IntN(len(s.matched[rank])))
	}
}

func (s *simulatedRun) deliver(index int) {
	if index < 0 {
		return
	}
	m := s.inFlight[index]
	s.inFlight = slices.Delete(s.inFlight, index, index+1)
	if at := slices.IndexFunc(s.posted[m.to], func(r simulatedReceive) bool { return r.accepts(m) }); at >= 0 {
		s.matched[m.to], s.posted[m.to] = append(s.matched[m.to], simulatedReceive{s.posted[m.to][at].number, m}), slices.Delete(s.posted[m.to], at, at+1)
	} else {
		s.unexpected = append(s.unexpected, m)
	}
}

func (s *simulatedRun) complete(rank, index int) {
	r := s.matched[rank][index]
	s.Complete(rank, r.number, "Irecv", r.from, r.tag)
	s.matched[rank] = slices.Delete(s.matched[rank], index, index+1)
}

// violation checks a flip's cut against MPI's two rules of order, with the matches that it pins.
func violation(c *cut, send session.Ref) string {
	pins, takers := map[session.Ref]session.Ref{c.forced: send}, map[session.Ref]session.Ref{send: c.forced}
	for rank := range int32(len(c.Ranks)) {
		for index, operation := range c.Ranks[rank].Operations {
			if ref := (session.Ref{Rank: rank, Index: int32(index)}); c.has(ref) && !c.loose[ref] && takesMessages(operation.Posted) && operation.Partner != session.None {
				if _, twice := takers[operation.Partner]; twice || !c.has(operation.Partner) {
					return fmt.Sprint(ref, " is pinned to a message that it cannot get")
				}
				pins[ref], takers[operation.Partner] = operation.Partner, ref
			}
		}
	}
	forced := maps.Clone(pins)
	pinWaitingReceives(c, pins, takers)
	for receive, message := range forced {
		for index := range message.Index {
			earlier := session.Ref{Rank: message.Rank, Index: index}
			if taker, taken := takers[earlier]; c.At(earlier).Sends() && c.At(earlier).Posted.Peer == receive.Rank && c.Fits(c.At(receive).Posted, earlier) && (!taken || taker.Index > receive.Index) {
				return fmt.Sprint(message, " overtakes ", earlier)
			}
		}
		for index := range receive.Index {
			earlier := session.Ref{Rank: receive.Rank, Index: index}
			if _, pinned := pins[earlier]; takesMessages(c.At(earlier).Posted) && c.Fits(c.At(earlier).Posted, message) && !pinned {
				return fmt.Sprint(receive, " overtakes ", earlier)
			}
		}
	}
	return ""
}

// pinWaitingReceives is for those that name sender and tag, and complete beyond the window. Each has the next message of its channel.
func pinWaitingReceives(c *cut, pins, takers map[session.Ref]session.Ref) {
	for rank := range int32(len(c.Ranks)) {
		for index, receive := range c.Ranks[rank].Operations {
			ref, posted := session.Ref{Rank: rank, Index: int32(index)}, receive.Posted
			if !takesMessages(posted) || receive.Result != nil || posted.Has(journal.Wildcard) || !c.has(ref) || c.loose[ref] {
				continue
			}
			for i, operation := range c.Ranks[posted.Peer].Operations {
				send := session.Ref{Rank: posted.Peer, Index: int32(i)}
				if _, taken := takers[send]; !taken && operation.Sends() && operation.Posted.Peer == rank && c.Fits(posted, send) {
					pins[ref], takers[send] = send, ref
					break
				}
			}
		}
	}
}

func checkFlips(r *rapid.T, w *window) (flips int) {
	for chosen := range w.matches() {
		match := w.match(chosen)
		for sender := range int32(len(w.Ranks)) {
			send, err := w.offered(chosen, sender)
			if err != nil {
				continue
			}
			if c, err := w.cutFor(chosen, send, nil); err == nil {
				if flips++; violation(c, send) != "" {
					r.Fatalf("after the flip %s, %s", match.FlipName(sender), violation(c, send))
				}
			} else if send == w.took(chosen) && w.isWhole() { // a window cannot vouch for earlier receives that match beyond it
				r.Fatalf("the match %s itself is refused: %v", match.Name(), err)
			}
		}
	}
	return flips
}

func TestFlipsOfSimulatedRunsBreakNoRuleOfOrder(t *testing.T) {
	flips := 0
	rapid.Check(t, func(r *rapid.T) {
		const ranks = 3
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(r, "seed"), 0))
		s := &simulatedRun{Builder: sessiontest.New(t, ranks), posted: make([][]simulatedReceive, ranks), matched: make([][]simulatedReceive, ranks)}
		for range 120 {
			s.step(random)
		}
		for len(s.inFlight) > 0 {
			s.deliver(0)
		}
		for rank := range ranks {
			for len(s.matched[rank]) > 0 {
				s.complete(rank, 0)
			}
		}
		j := jobOf(t, s.Builder)
		if rapid.Bool().Draw(r, "in windows") {
			store.JobOf(j.Stored).ForceLimits(drawLimits(r))
		}
		for w, err := range j.windows() {
			flips += checkFlips(r, must(w, err))
		}
	})
	if flips == 0 {
		t.Error("no flip was tried")
	}
}

func FuzzParseFlip(f *testing.F) {
	b := sessiontest.New(f, 3)
	b.Farm(3, 4)
	j := jobOf(f, b)
	for _, seed := range []string{"0:1=2", "0:op1=1", "1:miss1=0", "0:0=0", "2:op999999999999999999=1", "0:1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		match, sender, err := j.ParseFlip(text)
		if err != nil {
			return
		}
		if again, _, err := j.ParseFlip(match.FlipName(sender)); err != nil || again != match {
			t.Errorf("%q is %v, whose name gives %v (%v)", text, match, again, err)
		}
	})
}

func BenchmarkSurvey(b *testing.B) {
	for _, size := range []struct{ ranks, tasks int }{{4, 10_000}, {64, 250_000}} {
		b.Run(fmt.Sprintf("%d ranks, %d wildcards", size.ranks, size.tasks), func(b *testing.B) {
			builder := sessiontest.New(b, size.ranks)
			builder.Farm(size.ranks, size.tasks)
			j := jobOf(b, builder)
			for b.Loop() {
				must(j.Survey(2))
			}
		})
	}
}
