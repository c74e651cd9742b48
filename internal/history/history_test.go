package history_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/store"
	"unhang/session"
)

// message is what a simulated run knows for certain.
type message struct {
	from, to, tag int32
	site          journal.SiteID // unique, so that it identifies the send
	clock         uint64
	// sentAfter and receivedAfter are vector clocks that count receives.
	sentAfter, receivedAfter []uint64
}

// simulation makes up a run of sends and wildcard receives, and writes its journal through the real writer.
type simulation struct {
	writer   *store.JobWriter
	tracker  *journal.Tracker
	inFlight []message
	received [][]message
	clocks   []uint64
	vectors  [][]uint64
	steps    int64
}

func (s *simulation) call(t *rapid.T, rank int32, enter, done journal.Shape) {
	s.steps++
	enter.Comm, done.Comm, done.Call, done.Kind, done.Back, done.Flags = journal.World, journal.World, enter.Call, journal.Done, 1, done.Flags|journal.Returns
	block := &journal.Block{Operations: s.tracker.Counts(int(rank)).Operations, Shapes: []journal.Shape{enter, done}, Sequence: []uint16{0, 1}, Times: []int64{s.steps, s.steps}}
	s.tracker.Fold(int(rank), block, 0)
	if err := s.writer.AppendBlock(int(rank), block); err != nil {
		t.Fatal(err)
	}
}

func (s *simulation) step(t *rapid.T) {
	rank := rapid.Int32Range(0, int32(len(s.clocks))-1)
	if len(s.inFlight) == 0 || rapid.Bool().Draw(t, "sends") {
		m := message{from: rank.Draw(t, "from"), to: rank.Draw(t, "to"), tag: rapid.Int32Range(0, 1).Draw(t, "tag"), site: journal.SiteID(s.steps + 1)}
		s.clocks[m.from]++
		m.clock, m.sentAfter = s.clocks[m.from], slices.Clone(s.vectors[m.from])
		s.inFlight = append(s.inFlight, m)
		s.call(t, m.from, journal.Shape{Call: mpi.Named("Send"), Site: m.site, Peer: m.to, Tag: m.tag}, journal.Shape{Peer: m.to, Tag: m.tag})
		return
	}
	m := rapid.SampledFrom(s.inFlight).Draw(t, "channel")
	first := slices.IndexFunc(s.inFlight, func(other message) bool { return other.from == m.from && other.to == m.to && other.tag == m.tag })
	m, s.inFlight = s.inFlight[first], slices.Concat(s.inFlight[:first], s.inFlight[first+1:])
	s.clocks[m.to] = max(s.clocks[m.to], m.clock) + 1
	for other, count := range m.sentAfter {
		s.vectors[m.to][other] = max(s.vectors[m.to][other], count)
	}
	m.receivedAfter = slices.Clone(s.vectors[m.to])
	s.vectors[m.to][m.to]++
	s.received[m.to] = append(s.received[m.to], m)
	s.call(t, m.to, journal.Shape{Call: mpi.Named("Recv"), Flags: journal.AnySource, Peer: journal.PeerAny, Tag: m.tag},
		journal.Shape{Flags: journal.AnySource | journal.Takes, Peer: m.from, Tag: m.tag})
}

func simulate(t *rapid.T, parent string, limit int64) (*simulation, *session.Session) {
	ranks := rapid.IntRange(1, 4).Draw(t, "ranks")
	path, _ := os.MkdirTemp(parent, "")
	dir, err := store.Create(path, session.Manifest{Outcome: session.Finished})
	if err != nil {
		t.Fatal(err)
	}
	s := &simulation{received: make([][]message, ranks), clocks: make([]uint64, ranks)}
	s.tracker = journal.NewTracker(journal.State{Ranks: make([]journal.RankState, ranks)}, func(journal.CommID) *journal.Comm { return nil })
	for range ranks {
		s.vectors = append(s.vectors, make([]uint64, ranks))
	}
	if s.writer, err = dir.CreateJob(session.JobInfo{Ranks: ranks, Recorded: true}); err != nil {
		t.Fatal(err)
	}
	for range rapid.IntRange(1, 80).Draw(t, "steps") {
		if s.writer.SegmentIsFull(limit) {
			if err := s.writer.NextSegment(s.tracker.State(), limit); err != nil {
				t.Fatal(err)
			}
		}
		s.step(t)
	}
	opened, err := session.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(opened.Close)
	return s, opened
}

func TestHistoryFindsEachSendItsClockAndItsPast(t *testing.T) {
	parent := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		truth, s := simulate(t, parent, 0)
		h, err := s.Jobs[0].History()
		if err != nil {
			t.Fatal(err)
		}
		for rank, messages := range truth.received {
			for i, m := range messages {
				if got := h.Receive(rank, uint64(i+1)); got.SendSite != m.site || got.Clock != m.clock || got.Source != m.from || !got.Wildcard {
					t.Fatalf("receive %d:%d is %+v, want %+v", rank, i+1, got, m)
				}
				past := h.NewPast()
				past.IncludeReceive(rank, uint64(i+1))
				for other, length := range past.Length {
					if got := h.Ranks[other].ReceivesBefore(length - 1); got != m.receivedAfter[other] {
						t.Fatalf("receive %d:%d needs %d receives of rank %d, not %d", rank, i+1, m.receivedAfter[other], other, got)
					}
				}
			}
		}
	})
}

func TestTailOfACappedJournalMatchesAsTheWhole(t *testing.T) {
	parent := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		truth, s := simulate(t, parent, 3000)
		h, err := s.Jobs[0].History()
		if err != nil {
			t.Fatal(err)
		}
		kept := map[journal.SiteID]bool{}
		for _, r := range h.Ranks {
			for _, operation := range r.Operations {
				kept[operation.Posted.Site] = true
			}
		}
		moment, err := s.Jobs[0].Moment()
		if err != nil {
			t.Fatal(err)
		}
		for rank, messages := range truth.received {
			if want := uint64(len(messages)); h.Ranks[rank].Receives() != want || moment.State.Ranks[rank].Receives != want {
				t.Fatalf("rank %d has not its %d receives", rank, want)
			}
			for n := h.Ranks[rank].Skipped + 1; n <= uint64(len(messages)); n++ {
				if got, want := h.Receive(rank, n).SendSite, messages[n-1].site; got != want && (got != 0 || kept[want]) {
					t.Fatalf("receive %d:%d is tied to send %d, not %d", rank, n, got, want)
				}
			}
		}
	})
}

// readAll returns the senders of rank 0, after reading all else that a command might.
func readAll(path string) (senders []journal.SiteID, err error) {
	s, err := session.Open(path)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	s.Sources()
	store.SessionOf(s).View()
	_, _ = s.Output(1 << 20)
	_, _ = s.Files()
	job, err := s.Job(0)
	if err != nil {
		return nil, err
	}
	if _, err := job.Moment(); err != nil {
		return nil, err
	}
	if _, err := store.JobOf(job).Order(); err != nil {
		return nil, err
	}
	h, err := job.History()
	if err != nil || len(h.Ranks) == 0 {
		return nil, err
	}
	for n := h.Ranks[0].Skipped + 1; n <= h.Ranks[0].Receives(); n++ {
		senders = append(senders, h.Receive(0, n).SendSite)
	}
	return senders, nil
}

func TestDamagedFileReadsRightOrNotAtAll(t *testing.T) {
	parent := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		_, s := simulate(t, parent, 0)
		file := filepath.Join(s.Path, "saved")
		if err := s.Save(file, session.SaveOptions{Codec: session.Senders}); err != nil {
			t.Fatal(err)
		}
		want, err := readAll(file)
		if err != nil {
			t.Fatal(err)
		}
		data, _ := os.ReadFile(file)
		if place := rapid.IntRange(0, len(data)-1).Draw(t, "place"); rapid.Bool().Draw(t, "cut") {
			data = data[:place]
		} else {
			data[place] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit")
		}
		if err := os.WriteFile(file, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := readAll(file); err == nil && !slices.Equal(got, want) {
			t.Fatalf("the damaged file gives %v, not %v", got, want)
		}
	})
}
