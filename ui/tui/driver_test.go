package tui

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"unhang/analysis/diagnosis"
	"unhang/controller/protocol"
	"unhang/internal/journal"
	"unhang/internal/order"
	"unhang/internal/rankset"
	"unhang/internal/sessiontest"
	"unhang/session"
	"unhang/stat"
	"unhang/ui/tui/draw"
	"unhang/ui/tui/panes"
	"unhang/watchdog"
)

// driver runs the model without a terminal. It finishes all background work before it returns.
type driver struct {
	*model
	t testing.TB
}

func drive(t testing.TB, s *session.Session, width, height int, environment ...string) driver {
	t.Setenv("UNHANG_HOME", t.TempDir())
	variables := map[string]string{"TERM": "xterm-256color", "LANG": "C.UTF-8"}
	for _, variable := range environment {
		name, value, _ := strings.Cut(variable, "=")
		variables[name] = value
	}
	d := driver{newModel(context.Background(), Start{Open: s}, draw.NewTheme(func(name string) string { return variables[name] })), t}
	d.finish(d.Init())
	d.resize(width, height)
	return d
}

func (d driver) finish(command tea.Cmd) {
	if command == nil {
		return
	}
	switch message := command().(type) {
	case tea.BatchMsg:
		for _, each := range message {
			d.finish(each)
		}
	default:
		d.deliver(message)
	}
}

func (d driver) deliver(message tea.Msg) {
	_, command := d.Update(message)
	d.finish(command)
}

func (d driver) resize(width, height int) { d.deliver(tea.WindowSizeMsg{Width: width, Height: height}) }

func keyOf(r rune) tea.KeyMsg {
	if r < ' ' || r == 0x7f {
		return tea.KeyMsg{Type: tea.KeyType(r)}
	}
	return tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}}
}

func (d driver) text() string { return ansi.Strip(d.View()) }

// press types keys. The screen must then show the texts.
func (d driver) press(keys string, texts ...string) {
	d.t.Helper()
	for _, r := range keys {
		d.deliver(keyOf(r))
	}
	for _, text := range texts {
		if !strings.Contains(d.text(), text) {
			d.t.Fatalf("after %q, want %q on this screen:\n%s", keys, text, d.text())
		}
	}
}

// clickOn presses a mouse button on the first place that shows the text.
func (d driver) clickOn(text string, button tea.MouseButton) {
	d.t.Helper()
	for y, line := range strings.Split(d.text(), "\n") {
		if before, _, found := strings.Cut(line, text); found {
			d.deliver(tea.MouseMsg{X: ansi.StringWidth(before), Y: y, Button: button, Action: tea.MouseActionPress})
			return
		}
	}
	d.t.Fatalf("no %q to click on:\n%s", text, d.text())
}

func (d driver) see(snapshot *protocol.Snapshot) {
	d.deliver(observation{snapshot, panes.StatusOf(snapshot)})
}

const generatedSource = `#include <mpi.h>

/* Workers ask rank 0 for a task. */
static void exchange(int rank, int size) {
  MPI_Status status;
  double task = 0.5;
  for (int i = 1; rank == 0 && i < size; i++) {
    MPI_Recv(&task, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, &status);
    MPI_Send(&task, 1, MPI_DOUBLE, status.MPI_SOURCE, 8, MPI_COMM_WORLD);
  }
  if (rank > 0) {
    MPI_Send(&task, 1, MPI_DOUBLE, 0, 7, MPI_COMM_WORLD);
    MPI_Recv(&task, 1, MPI_DOUBLE, 0, 8, MPI_COMM_WORLD, &status);
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

int main(void) { for (;;) exchange(rank(), size()); }`

// generatedFarm is a made-up job of that program. It hangs on a wrong tag. All of its texts end in the suffix.
func generatedFarm(t testing.TB, ranks, rounds int, suffix string) *session.Session {
	b := sessiontest.New(t, ranks)
	b.File = filepath.Join(t.TempDir(), suffix+"farm.c")
	for round := range rounds {
		for worker := 1; worker < ranks; worker++ {
			b.Send(worker, 0, 7, 12)
		}
		for i := range ranks - 1 {
			worker := 1 + (i+round)%(ranks-1)
			b.Receive(0, worker, 7, 8, true)
			b.Send(0, worker, 8, 9)
			b.Receive(worker, 0, 8, 13, false)
		}
		b.Barrier(15)
	}
	b.Await(0, journal.PeerAny, 7, 8)
	b.Send(1, 0, 9, 12)
	for worker := 1; worker < ranks; worker++ {
		b.Await(worker, 0, 8, 13)
	}
	text := strings.ReplaceAll(generatedSource, ";", ";"+strings.ReplaceAll(suffix, "\n", ""))
	if err := errors.Join(os.WriteFile(b.File, []byte(text), 0o600), b.Dir.AddSources([]stat.Frame{{File: b.File, Line: 1}})); err != nil {
		t.Fatal(err)
	}
	return withOrder(t, b.Open(func(rank int) []stat.Frame {
		return []stat.Frame{
			{Function: "main", File: b.File, Line: 18}, {Function: "exchange" + suffix, File: b.File, Line: 8 + 5*min(rank, 1)},
			{Function: "MPI_Recv", Kind: stat.MPI}, {Function: "progress_engine", Kind: stat.MPI},
		}
	}))
}

// withOrder adds an order that covers a generated session's calls, without which it counts as cut short.
func withOrder(t testing.TB, s *session.Session) *session.Session {
	moment, err := s.Jobs[0].Moment()
	if err != nil {
		t.Fatal(err)
	}
	var chunks []byte
	var encoder order.Encoder
	for rank, state := range moment.State.Ranks {
		var writer order.Writer
		writer.Thread(0).Check.Calls = state.Calls
		chunks = encoder.Flush(chunks, rank, &writer)
	}
	if err := os.WriteFile(filepath.Join(s.Path, "jobs/1/hosts/all/order"), chunks, 0o600); err != nil {
		t.Fatal(err)
	}
	return s
}

// withFindings replaces the diagnosis, whose wording is not these tests' subject.
func (d driver) withFindings(suffix string) driver {
	diagnosed := *d.scene.Diagnosis
	diagnosed.Moment = withVariables(*diagnosed.Moment, suffix)
	place := func(line int, ranks ...int) []diagnosis.Place {
		return []diagnosis.Place{{Frame: stat.Frame{File: "farm.c", Line: line}, Ranks: rankset.Of(ranks...)}}
	}
	diagnosed.Findings = []diagnosis.Finding{
		{
			Kind: "tag-mismatch", Proven: true, Suspects: rankset.Of(0, 1), Places: place(8, 0), Details: []string{"Check the tag of the send." + suffix},
			Summary: "Rank 0 waits for tag 7 at farm.c:8, but the message that rank 1 sent it at farm.c:12 has tag 9." + suffix,
		},
		{Kind: "waiting", Summary: "The workers wait for rank 0.", Places: place(13, 2)},
	}
	d.scene.Diagnosis, d.scene.Node = &diagnosed, ""
	d.scene.Point(0, 0)
	d.deliver(nil)
	return d
}

// generatedSnapshot is a made-up instant of a running job.
func generatedSnapshot(ranks, beat int, suffix string) *protocol.Snapshot {
	snapshot := &protocol.Snapshot{
		Stage: protocol.Running, Launch: []string{"mpirun", "./farm" + suffix}, Elapsed: time.Duration(beat) * time.Second,
		Verdict: watchdog.Verdict{Countdown: watchdog.Hung, Silence: 20 * time.Second, Remaining: 40 * time.Second, Limit: time.Minute},
		Notices: []protocol.Notice{{Text: "the job is moving again" + suffix}},
	}
	for rank := range ranks {
		snapshot.Ranks = append(snapshot.Ranks, protocol.Rank{
			Phase: []protocol.Phase{protocol.InMPI, protocol.Computing, protocol.Polling}[rank%3], Receives: uint64(beat), Progress: uint64(beat * beat * (rank % 3)),
			Doing: "MPI_Recv from rank 0, tag 8" + suffix, Site: "farm.c:13" + suffix,
		})
	}
	for line := range 40 {
		snapshot.Output = append(snapshot.Output, session.Line{Stream: session.Stream(1 + line/39), Text: fmt.Sprintf("[%d] step %d%s", line%ranks, line, suffix)})
	}
	return snapshot
}

func (d driver) running(ranks int, suffix string) driver {
	for beat := range 8 {
		d.see(generatedSnapshot(ranks, beat, suffix))
	}
	return d
}

// stopped makes it a replay that stands at rank 0's n-th receive.
func (d driver) stopped(n uint64, suffix string) driver {
	snapshot := generatedSnapshot(d.scene.RankCount(), 1, suffix)
	snapshot.Stage, snapshot.Notices, d.scene.Replay = protocol.Paused, nil, true
	snapshot.Ranks[0].Phase, snapshot.Ranks[0].StopAt = protocol.Stopped, n
	snapshot.Ranks[0].At = protocol.CallStop{Number: 2 * n}
	snapshot.Ranks[0].Payload = &protocol.Payload{Element: "MPI_DOUBLE" + suffix, ElementSize: 8, Data: []byte{6: 0xe0, 7: 0x3f}}
	d.see(snapshot)
	return d
}
