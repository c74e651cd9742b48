package agent

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"unhang/analysis/diagnosis"
	"unhang/controller/protocol"
	"unhang/controller/transport"
	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/store"
	"unhang/rempi"
	"unhang/session"
	"unhang/stat"
)

// This is a simulation. Agents, transport, storage, merge and diagnosis are the real ones, with all agents
// in one process of their own. The ranks and their stacks are generated: a halo exchange on a
// ring with an Allreduce after each step, in which one rank stays in its solver.

const simulationVariable = "UNHANG_SIMULATION"

func TestMain(m *testing.M) {
	if words := strings.Fields(os.Getenv(simulationVariable)); len(words) > 0 {
		agents, _ := strconv.Atoi(words[1])
		each, _ := strconv.Atoi(words[2])
		simulateHosts(transport.BoardOf(words[0]), agents, each)
		return
	}
	m.Run()
}

func stuckRank(size int) int { return size / 3 }

func simulatedStack(stuck bool) []stat.Frame {
	program := func(function string, line int) stat.Frame {
		return stat.Frame{Function: function, File: "/src/halo.c", Line: line, Module: "/bin/halo", Offset: uint64(line)}
	}
	frames := []stat.Frame{{Function: "_start", Kind: stat.System}, program("main", 90), program("step", 60)}
	if stuck {
		return append(frames, program("solve", 20))
	}
	frames = append(frames, program("residual", 40), stat.Frame{Function: "PMPI_Allreduce", Kind: stat.MPI})
	for depth := range 12 {
		frames = append(frames, stat.Frame{Function: fmt.Sprint("progress", depth), Module: "/lib/libmpi.so", Offset: uint64(depth + 1), Kind: stat.MPI})
	}
	return frames
}

func simulatedJournal(rank, size int) *journal.Block {
	const steps = 3
	block := &journal.Block{}
	add := func(shape journal.Shape) {
		shape.Comm = journal.World
		at := slices.Index(block.Shapes, shape)
		if at < 0 {
			at, block.Shapes = len(block.Shapes), append(block.Shapes, shape)
		}
		block.Sequence, block.Times = append(block.Sequence, uint16(at)), append(block.Times, int64(rank%97+len(block.Times)))
	}
	call := func(name string, peer int, flags journal.Flags, returns bool) {
		shape := journal.Shape{Call: mpi.Named(name), Site: 40, Peer: int32(peer), Bytes: 8}
		if add(shape); returns {
			shape.Kind, shape.Flags, shape.Site, shape.Back = journal.Done, flags|journal.Returns, 0, 1
			add(shape)
		}
	}
	for step := range steps {
		for _, side := range []int{1, size - 1} {
			call("Send", (rank+side)%size, 0, true)
			call("Recv", (rank+size-side)%size, journal.Takes, true)
		}
		if step < steps-1 || rank != stuckRank(size) {
			call("Allreduce", journal.PeerNone, 0, step < steps-1)
		}
	}
	return block
}

func simulatedWorld(size int) *session.Comm {
	world := &session.Comm{ID: journal.World}
	for rank := range size {
		world.Members = append(world.Members, int32(rank))
	}
	return world
}

var (
	simulatedStacks = map[bool][]stat.Frame{false: simulatedStack(false), true: simulatedStack(true)}
	simulatedMemory = &rempi.Shared{}
)

func (a *agent) simulateJob(world *session.Comm, first, count int) *job {
	size := len(world.Members)
	a.sample = func(_ context.Context, targets []stat.Target) (samples []stat.Sample) {
		samples = make([]stat.Sample, len(targets))
		for i, target := range targets {
			samples[i] = stat.Sample{Rank: target.Rank, Threads: []stat.Stack{{Main: true, State: "running", Frames: simulatedStacks[target.Rank == stuckRank(size)]}}}
		}
		return samples
	}
	a.simulateVariables(size)
	j, _ := a.newJob("simulation", "", size)
	j.addComm(world)
	j.sites[40] = session.Site{ID: 40, Frame: simulatedStacks[false][3]}
	for number := first; number < first+count; number++ {
		j.add(&rank{agent: a, shared: simulatedMemory, seen: session.Process{Recorded: true}}, number)
		j.tracker.Fold(number, simulatedJournal(number, size), 0)
	}
	return j
}

func simulateHosts(board transport.Board, agents, each int) {
	world := simulatedWorld(agents * each)
	var starting sync.WaitGroup
	turns := make(chan struct{}, 8)
	for host := range agents {
		turns <- struct{}{}
		starting.Go(func() {
			defer func() { <-turns }()
			a, err := startOnNode(fmt.Sprint("host", host), board)
			if err != nil {
				panic(err)
			}
			a.do(func() {
				a.clock.offset += time.Minute // so long have the ranks stood still
				a.simulateJob(world, host*each, each)
			})
		})
	}
	starting.Wait()
	fmt.Println("ready")
	_, _ = os.Stdin.Read(make([]byte, 1))
}

// simulate returns the root of a tree in which every rank is accounted for.
func simulate(t testing.TB, agents, each int) (*Tree, store.Dir) {
	dir, err := store.Create(t.TempDir(), session.Manifest{Outcome: session.Running})
	if err != nil {
		t.Fatal(err)
	}
	config := protocol.Config{Session: dir, Started: time.Now(), JournalLimit: 1 << 40, DetailLimit: protocol.DefaultDetailLimit}
	root, secret, board := NewTree(config), transport.NewSecret(), transport.BoardOf(string(dir))
	server, _ := transport.NewServer(secret, root.Handlers(config))
	t.Cleanup(server.Close)
	addresses, err := server.Listen("127.0.0.1")
	if err != nil || board.Post(secret, config) != nil || board.AddAddresses("@nobody", addresses[0]) != nil {
		t.Fatal("the root cannot be reached", err)
	}
	hosts := exec.Command(os.Args[0])
	hosts.Env, hosts.Stderr = append(os.Environ(), fmt.Sprint(simulationVariable, "=", dir, " ", agents, " ", each)), os.Stderr
	_, _ = hosts.StdinPipe()
	ready, _ := hosts.StdoutPipe()
	if err := hosts.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = hosts.Process.Kill()
		_ = hosts.Wait()
	})
	if !bufio.NewScanner(ready).Scan() {
		t.Fatal("the hosts did not start")
	}
	for status := (protocol.Status{}); status.Size == 0 || slices.ContainsFunc(status.EachRank(), func(r protocol.Rank) bool { return r.Phase == protocol.Unknown }); {
		_ = root.Changed(100*time.Millisecond, new(bool))
		_ = root.Status(protocol.StatusRequest{}, &status)
	}
	return root, dir
}

func unpack(digest Digest) (in diagnosis.Input) {
	in.Moment, in.Definitions = digest.Unpack()
	return in
}

func checkBlame(t testing.TB, in diagnosis.Input, size int) {
	findings := diagnosis.Diagnose(in)
	if len(findings) == 0 || findings[0].Suspects.String() != fmt.Sprint(stuckRank(size)) || !slices.Contains(findings[0].Sites, "halo.c:20") || len(in.Moment.State.Channels) > 0 {
		t.Fatalf("the findings are %.1000s", fmt.Sprint(findings))
	}
}

var hang = protocol.Inspection{Job: 1, Rounds: 3, Outcome: session.Hung, Serial: 1}

func TestSimulatedTreeAnswersByBehaviour(t *testing.T) {
	for _, each := range []int{4, 64} {
		const agents = 2 * fanOut
		root, dir := simulate(t, agents, each)
		var digest Digest
		var status protocol.Status
		_, _ = root.Inspect(hang, &digest), root.Status(protocol.StatusRequest{}, &status)
		checkBlame(t, unpack(digest), agents*each)
		if children := len(root.currentChildren()); children != fanOut {
			t.Errorf("the root has %d children", children)
		}
		if agents*each > protocol.DefaultDetailLimit && (len(digest.Classes) > 10 || len(digest.Common.Samples.Samples) != 2*hang.Rounds || len(status.Groups) != 2) {
			t.Errorf("two behaviours came as %d classes, %d samples and %d groups", len(digest.Classes), len(digest.Common.Samples.Samples), len(status.Groups))
		}
		var flushed protocol.Flushed
		_ = root.Flush(struct{}{}, &flushed)
		if flushed.Ranks[1].Len() != agents*each || flushed.Failed+flushed.Lost > 0 {
			t.Errorf("the flush gave %+v", flushed)
		}
		s, err := session.Open(string(dir))
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		var stored diagnosis.Input
		if stored.Moment, err = s.Jobs[0].Moment(); err != nil {
			t.Fatal(err)
		}
		stored.Definitions, _ = s.Jobs[0].Definitions()
		checkBlame(t, stored, agents*each)
	}
}

func peakMemory() float64 {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	kibibytes, _ := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	return kibibytes / 1024
}

func BenchmarkSimulatedHang(b *testing.B) {
	const agents, each = 1024, 128
	root, _ := simulate(b, agents, each)
	var gathered time.Duration
	for b.Loop() {
		var digest Digest
		start := time.Now()
		_ = root.Inspect(hang, &digest)
		gathered += time.Since(start)
		checkBlame(b, checkTree(b, digest), agents*each)
	}
	b.ReportMetric(gathered.Seconds()/float64(b.N), "s-to-gather")
	b.ReportMetric(peakMemory(), "MiB-controller")
}

func checkTree(b *testing.B, digest Digest) diagnosis.Input {
	in := unpack(digest)
	if tree := stat.Merge(in.Moment.Samples, stat.Options{}); tree.Ranks.Len() != digest.Size || len(tree.Children) != 1 {
		b.Fatal("the tree lacks ranks")
	}
	return in
}

// BenchmarkSimulatedMerge starts from the hosts' digests, and leaves out the network: one machine cannot run such agents in time.
func BenchmarkSimulatedMerge(b *testing.B) {
	const agents, each = 1024, 1024
	world, hosts := simulatedWorld(agents*each), make([]Digest, agents)
	for host := range hosts {
		a := &agent{tree: NewTree(protocol.Config{}), storage: storage{storageFailed: true}}
		j := a.simulateJob(world, host*each, each)
		part := j.part(session.Hung)
		var targets []stat.Target
		for _, r := range j.members {
			targets = append(targets, stat.Target{Rank: r.number})
		}
		part.Time, part.Samples = time.Minute, stat.Pack(slices.Repeat([][]stat.Sample{a.sample(b.Context(), targets)}, hang.Rounds), false)
		hosts[host] = j.digest(part)
		j.turnstileMemory.Close()
	}
	var in diagnosis.Input
	for b.Loop() {
		var relays []Digest
		for children := range slices.Chunk(hosts, fanOut) {
			relays = append(relays, mergeDigests(children))
		}
		in = checkTree(b, mergeDigests(relays))
	}
	start := time.Now()
	checkBlame(b, in, agents*each)
	b.ReportMetric(time.Since(start).Seconds(), "s-to-diagnose")
}
