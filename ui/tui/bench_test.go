package tui

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"unhang/internal/mpitest"
	"unhang/internal/sessiontest"
	"unhang/internal/store"
	"unhang/ui/tui/panes"
)

// keyToFrame times Update and View for keys in turn, at 250x70. Background work is done between the readings.
func keyToFrame(b *testing.B, d driver, name, setUp, keys string) {
	b.Run(name, func(b *testing.B) {
		d.press(setUp)
		var total, worst time.Duration
		for i := range b.N {
			began := time.Now()
			_, command := d.Update(keyOf(rune(keys[i%len(keys)])))
			_ = d.View()
			took := time.Since(began)
			total, worst = total+took, max(worst, took)
			d.finish(command)
		}
		b.ReportMetric(float64(total.Nanoseconds())/float64(b.N), "ns/op")
		b.ReportMetric(worst.Seconds()*1000, "worst-ms")
	})
}

func BenchmarkKeyToFrameGenerated100000Ranks(b *testing.B) {
	const ranks = 100_000
	d := drive(b, generatedFarm(b, ranks, 1, ""), 250, 70).running(ranks, "")
	keyToFrame(b, d, "overview", "1", "jGkg")
	keyToFrame(b, d, "hang", "2", "jj  kk")
	keyToFrame(b, d, "replay", "3:goto 50000\r", "lllh")
}

func BenchmarkKeyToFrameGenerated10MillionReceives(b *testing.B) {
	builder := sessiontest.New(b, 3)
	for i := range 10_000_000 {
		builder.Send(1+i%2, 0, 7, 12)
		builder.Receive(0, 1+i%2, 7, 8, true)
	}
	d := drive(b, builder.Open(nil), 250, 70)
	keyToFrame(b, d, "replay", "3:goto 0:5000000\r", "jjk\x04\x15Gg")
}

var longSession = flag.String("session", "", "the `session` for BenchmarkReplayScreen, in place of one of 4 million calls")

// BenchmarkReplayScreen is from opening a long session, or from a jump within it, to the finished screen.
// The first place is the journal's end; cpu-ms/op counts all threads.
func BenchmarkReplayScreen(b *testing.B) {
	path := *longSession
	if path == "" {
		u := mpitest.NewUser(b)
		u.Unhang("run", "-o", "long", "--", mpitest.OpenMPI.Launch(2, mpitest.OpenMPI.Build(b, "long_journals.c"), "wildcards", 1_000_000)).Exits(0)
		path = u.Path("long")
	}
	measure := func(name string, work func(b *testing.B)) {
		b.Run(name, func(b *testing.B) {
			var worst, total time.Duration
			for b.Loop() {
				before := processorTime(os.Getpid())
				work(b)
				took := processorTime(os.Getpid()) - before
				worst, total = max(worst, took), total+took
			}
			b.ReportMetric(total.Seconds()*1000/float64(b.N), "cpu-ms/op")
			b.ReportMetric(worst.Seconds()*1000, "worst-cpu-ms")
		})
	}
	open := func(b *testing.B) driver {
		// Browsing also checks the whole journal for findings. The screen does not wait for that, but the driver would.
		d, s := drive(b, nil, 250, 70), sessiontest.Open(b, path)
		d.reset(&panes.Record{Session: s, Job: s.Jobs[0]})
		d.press("3", "sent by")
		return d
	}
	measure("open", func(b *testing.B) { open(b) })

	d, random := open(b), rand.New(rand.NewPCG(1, 1))
	receives, err := store.JobOf(d.scene.Record.Job).Receives()
	if err != nil {
		b.Fatal(err)
	}
	measure("jump", func(b *testing.B) {
		n := receives[0].Last - random.Uint64N(receives[0].Last-receives[0].Skipped)
		driver{d.model, b}.press(fmt.Sprintf(":goto 0:%d\r", n), fmt.Sprint("0:", n), "sent by")
	})
}

// BenchmarkStep is from the key to the frame with the next receive, in a real replay of two ranks.
// It reads the bare pty, because emulating a terminal would take longer than the step.
func BenchmarkStep(b *testing.B) {
	u := mpitest.NewUser(b)
	u.Unhang("run", "-o", "record", "--", mpitest.OpenMPI.Launch(2, mpitest.OpenMPI.Build(b, "pingpong.c"), 20000)).Exits(0)
	command := u.Command(mpitest.Binary(b), "replay", "record", "--until", "0:1")
	terminal, err := pty.StartWithSize(command, &pty.Winsize{Cols: 130, Rows: 40})
	if err != nil {
		b.Fatal(err)
	}
	defer terminal.Close()
	buffer := make([]byte, 1<<16)
	press := func(key, text string) {
		_, err := terminal.WriteString(key)
		for seen, n := "", 0; !strings.Contains(seen, text); seen += string(buffer[:n]) {
			if err != nil {
				b.Fatalf("never saw %q: %v", text, err)
			}
			n, err = terminal.Read(buffer)
		}
	}
	press("", "Stopped at 0:1.")
	for n := 2; b.Loop(); n++ {
		press("s", fmt.Sprintf("Stopped at 0:%d.", n))
	}
	press("\x03", "unhang open")
	if err := command.Wait(); err != nil {
		b.Error(err)
	}
}

// BenchmarkIdle reports the share of a core that unhang, its agent and the two ranks of a real, stopped replay take.
func BenchmarkIdle(b *testing.B) {
	u := recordGather(b, 3)
	term := inTerminal(u, "replay", "record")
	term.press("", "Stopped at 0:1.")
	used := func() (tui, others time.Duration) {
		for _, p := range u.Processes() {
			if p.PID == term.Command.Process.Pid {
				tui += processorTime(p.PID)
			} else {
				others += processorTime(p.PID)
			}
		}
		return tui, others
	}
	tuiBefore, othersBefore := used()
	for b.Loop() {
		time.Sleep(10 * time.Second) // the time that is measured
	}
	tui, others := used()
	b.ReportMetric(100*float64(tui-tuiBefore)/float64(b.Elapsed()), "tui-%core")
	b.ReportMetric(100*float64(others-othersBefore)/float64(b.Elapsed()), "job-%core")
}

func processorTime(pid int) (used time.Duration) {
	const userField, tick = 11, 10 * time.Millisecond
	text, _ := os.ReadFile(fmt.Sprint("/proc/", pid, "/stat"))
	if fields := strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:])); len(fields) > userField+1 {
		for _, field := range fields[userField : userField+2] {
			ticks, _ := strconv.Atoi(field)
			used += time.Duration(ticks) * tick
		}
	}
	return used
}
