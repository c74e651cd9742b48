package acceptance

import (
	"archive/zip"
	"bytes"
	"io"
	"path"
	"slices"
	"strings"
	"testing"

	"unhang/cdc"
	"unhang/internal/chunk"
	"unhang/internal/journal"
	"unhang/internal/mpi"
	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
	"unhang/internal/order"
	"unhang/internal/store"
	"unhang/session"
)

func succeeds[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// storedOrder returns each rank's matches as replay gets them, and the ranks that are stored as moves.
func storedOrder(u *User, name string) (matches [][]order.Choice, moved []int) {
	u.T.Helper()
	s := succeeds(session.Open(u.Path(name)))(u.T)
	defer s.Close()
	reader := succeeds(store.JobOf(s.Jobs[0]).Order())(u.T)
	for rank := range s.Jobs[0].Ranks {
		matches = append(matches, succeeds(reader.All(rank, 0, order.Matches))(u.T))
		if succeeds(reader.Moves(rank))(u.T) != nil {
			moved = append(moved, rank)
		}
	}
	return matches, moved
}

func checkSameMatches(u *User, name string, want [][]order.Choice) (moved []int) {
	u.T.Helper()
	got, moved := storedOrder(u, name)
	if !slices.EqualFunc(got, want, slices.Equal) {
		u.T.Fatalf("the matches of %s are not the recorded ones", name)
	}
	return moved
}

// rewriteChunks copies a saved file, and passes the chunks of the parts that match a pattern through change. Nil drops one.
func rewriteChunks(u *User, from, to, pattern string, change func(chunk.Key, []byte) []byte) {
	source := succeeds(zip.OpenReader(u.Path(from)))(u.T)
	defer source.Close()
	var copied bytes.Buffer
	archive := zip.NewWriter(&copied)
	_ = archive.SetComment(source.Comment)
	for _, part := range source.File {
		data := succeeds(io.ReadAll(succeeds(part.Open())(u.T)))(u.T)
		if succeeds(path.Match(pattern, part.Name))(u.T) {
			file := chunk.Open(bytes.NewReader(data), int64(len(data)))
			data = nil
			for _, entry := range file.Entries {
				if payload := change(entry.Key, succeeds(file.Read(entry))(u.T)); payload != nil {
					data = chunk.Append(data, entry.Key, payload)
				}
			}
		}
		succeeds(succeeds(archive.CreateHeader(&zip.FileHeader{Name: part.Name}))(u.T).Write(data))(u.T)
	}
	if err := archive.Close(); err != nil {
		u.T.Fatal(err)
	}
	u.Write(to, copied.String())
}

// blankSenders wipes source, tag and size from all that these ranks' journals say about receives and probes, named ones too.
func blankSenders(u *User, from, to string, ranks []int) {
	rewriteChunks(u, from, to, "jobs/1/journal.*", func(key chunk.Key, payload []byte) []byte {
		var block journal.Block
		if err := block.Decode(payload); err != nil {
			u.T.Fatal(err)
		}
		for i := range block.Shapes {
			shape := &block.Shapes[i]
			if kind := shape.Call.Kind(); kind >= mpi.Receive && kind <= mpi.MatchedReceive && slices.Contains(ranks, int(key.Rank)) {
				shape.Peer, shape.Tag, shape.Bytes = journal.PeerAny, journal.TagAny, 0
			}
		}
		return new(journal.Encoder).Append(nil, &block, cdc.Fast)
	})
}

// checkNoSenderIsStored looks at the lane Matches as it is in the file.
func checkNoSenderIsStored(u *User, name string, ranks []int) {
	rewriteChunks(u, name, "unused", "jobs/1/order", func(key chunk.Key, payload []byte) []byte {
		if order.Lane(key.Kind) == order.Matches && slices.Contains(ranks, int(key.Rank)) {
			if slices.ContainsFunc(succeeds(cdc.DecodeMatches(nil, payload))(u.T), func(match cdc.Match) bool { return match.Source >= 0 }) {
				u.T.Errorf("rank %d has senders beside its moves", key.Rank)
			}
		}
		return payload
	})
}

// saveAsMoves saves the session "s" as "moves.unhang", and proves that the ranks' senders come from the moves and sends alone.
func saveAsMoves(u *User, ranks ...int) Result {
	u.T.Helper()
	saved := u.Unhang("save", "s", "-o", "moves.unhang", "--codec", "clock-delta").Exits(0)
	recorded, _ := storedOrder(u, "s")
	if moved := checkSameMatches(u, "moves.unhang", recorded); !slices.Equal(moved, ranks) {
		u.T.Fatalf("ranks %v have moves, want %v: %s", moved, ranks, saved)
	}
	checkNoSenderIsStored(u, "moves.unhang", ranks)
	blankSenders(u, "moves.unhang", "blank.unhang", ranks)
	checkSameMatches(u, "blank.unhang", recorded)
	return saved
}

func checkReplaysFromMoves(u *User, launch []string, ranks ...int) Result {
	u.T.Helper()
	recorded := checkReplays(u, "s", 0, launch)
	saved := saveAsMoves(u, ranks...)
	if replayed := resultOf(u.T, u.Unhang("replay", "moves.unhang", "--yes")); replayed != recorded {
		u.T.Fatalf("recorded %s, replayed %s", recorded, replayed)
	}
	return saved
}

func TestClockDeltaReplays(t *testing.T) {
	t.Parallel()
	EachLibrary(t, func(t *testing.T, u *User, mpi Library) {
		checkReplaysFromMoves(u, mpi.Launch(4, mpi.Build(t, "particles.c"), 50), 0, 1, 2, 3)
		for name := range strings.FieldsSeq("iprobe mprobe cancel persistent") {
			t.Run(name, func(t *testing.T) {
				checkReplaysFromMoves(NewUser(t), mpi.Launch(4, mpi.Build(t, "orders.c"), name), 0)
			})
		}
	})
}

func TestClockDeltaHangsAgain(t *testing.T) {
	Thorough(t)
	t.Parallel()
	EachLibrary(t, func(t *testing.T, u *User, mpi Library) {
		u.Unhang("run", "-t", "60", "-o", "s", "--", mpi.Launch(4, mpi.Build(t, "tag_race.c"), 50, 500000)).Exits(124)
		u.Unhang("save", "s", "-o", "auto.unhang").Exits(0)
		if _, moved := storedOrder(u, "auto.unhang"); len(moved) > 0 {
			t.Errorf("auto chose moves for the few receives of ranks %v", moved)
		}
		saveAsMoves(u, 0, 1, 2, 3)
		u.Unhang("open", "moves.unhang").Exits(0).Says("hung", "tag_race.c")
		u.Unhang("replay", "moves.unhang", "--yes", "-o", "again").Exits(124)
		if recorded := orderOf(u, "s", 1); !slices.Equal(orderOf(u, "moves.unhang", 1), recorded) || !slices.Equal(orderOf(u, "again", 1), recorded) {
			t.Errorf("rank 1 left the order %v", recorded)
		}
	})
}

func TestCodecsAreChosenPerRankAndConvert(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	checkReplaysFromMoves(u, OpenMPI.Launch(4, OpenMPI.Build(t, "testdata/token.c", "-pthread"), 3000, "thread"), 0, 2, 3).
		Says("stays senders for rank 1", "thread")
	recorded, _ := storedOrder(u, "s")
	for flag, want := range map[string][]int{"--codec=auto": {0, 2, 3}, "--codec=senders": nil, "--order-only": nil} {
		u.Unhang("save", "moves.unhang", "-fo", "again.unhang", flag).Exits(0)
		if moved := checkSameMatches(u, "again.unhang", recorded); !slices.Equal(moved, want) {
			t.Errorf("with %s, ranks %v have moves", flag, moved)
		}
	}
	u.Unhang("save", "s", "-o", "no.unhang", "--codec", "clock-delta", "--order-only").Exits(125).Says("drop one of the two")
	u.Unhang("save", "s", "-o", "no.unhang", "--codec", "gzip").Exits(125).Says("auto, senders or clock-delta")

	withoutRank2 := func(key chunk.Key, payload []byte) []byte {
		if key.Rank == 2 {
			return nil
		}
		return payload
	}
	u.Unhang("save", "s", "-o", "senders.unhang", "--codec", "senders").Exits(0)
	rewriteChunks(u, "senders.unhang", "gap.unhang", "jobs/1/journal.*", withoutRank2)
	u.Unhang("save", "gap.unhang", "-fo", "again.unhang", "--codec", "clock-delta").Exits(0).Says("lacks the send")
	checkSameMatches(u, "again.unhang", recorded)

	rewriteChunks(u, "moves.unhang", "cut.unhang", "jobs/1/journal.*", withoutRank2)
	u.Unhang("save", "cut.unhang", "-o", "no.unhang").Exits(125).Says("damaged")
	u.Unhang("replay", "cut.unhang", "--yes").Exits(125).Says("damaged")
}
