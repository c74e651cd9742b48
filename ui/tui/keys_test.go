package tui

import (
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"

	"unhang/internal/store"
	"unhang/session"
)

func farm(t *testing.T) driver { return drive(t, generatedFarm(t, 4, 3, ""), 140, 40).withFindings("") }

func (d driver) lacks(text string) {
	d.t.Helper()
	if strings.Contains(d.text(), text) {
		d.t.Fatalf("want no %q on this screen:\n%s", text, d.text())
	}
}

func TestTreeSearchFilterAndFindings(t *testing.T) {
	d := farm(t)
	d.press("", "›├─▾ exchange farm.c:8", "▶ 8")
	d.lacks("progress_engine")
	d.press("-/ENGINE\r", "· progress_engine", "n next match")
	d.press("n", "rank 1 ·", "▶13")
	d.press("/nowhere\r", "is not in this pane")
	d.press("f2-3\r", "only ranks 2-3", "[2-3]")
	d.lacks("exchange farm.c:8")
	d.press(":filter\r-:pane finding\rl", "2 of 2", "›└─▸ exchange farm.c:13")
	d.press("h\r", "1 of 2", "›├─▸ exchange farm.c:8", "enter fold")
}

func TestOutputSearchAndFilter(t *testing.T) {
	d := drive(t, nil, 80, 24).running(4, "")
	d.press(":pane output\r", "step 39")
	d.press("/step 2\r", "›[2] step 2", "G follows")
	d.press("n", "›[0] step 20")
	d.press("Gf1\r", "[1] step 37", "[1] step 33")
	d.lacks("step 38")
}

func TestMouse(t *testing.T) {
	d := farm(t)
	d.clickOn("exchange farm.c:13", tea.MouseButtonLeft)
	d.press("", "›└─▾ exchange farm.c:13")
	d.clickOn("exchange farm.c:13", tea.MouseButtonLeft)
	d.press("", "›└─▸ exchange farm.c:13")
	d.clickOn("3 Replay", tea.MouseButtonLeft)
	d.clickOn("rank 2", tea.MouseButtonLeft)
	d.press("", "Receive · 2:3")
	d.clickOn("rank 2", tea.MouseButtonWheelUp)
	d.press("", "Receive · 2:1")
	d.clickOn("Marks", tea.MouseButtonLeft)
	d.press("", "[Marks]")
}

func TestSavingKeepsThePlace(t *testing.T) {
	d, file := farm(t), filepath.Join(t.TempDir(), "place.unhang")
	d.press("jj\raall of it\r3:goto 0:5\rBathis one\r:break tag=8\rf0,2\r:save "+file+"\r", "Saved to")
	for _, path := range []string{file, d.sessionPath()} {
		s, err := session.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		colleague := drive(t, s, 140, 40)
		colleague.press("", "Note: all of it", "Receive · 0:5", "this one", "only ranks 0,2")
		colleague.press(":pane marks\r", "break rank=0 n=5", "break tag=8", "◆ 0:5 this one")
		colleague.press("2", "›└─▸ exchange farm.c:13")
	}
}

func TestAPlaceThatDoesNotFitIsIgnored(t *testing.T) {
	s := generatedFarm(t, 4, 1, "")
	view := `{"screen":"replay","rank":-7,"cursor":99,"filter":"2-2000000000","position":{"9":1,"2":99},"bookmarks":[{"rank":40,"receive":1}],"node":"x"}`
	if err := store.Dir(s.Path).WriteView([]byte(view)); err != nil {
		t.Fatal(err)
	}
	drive(t, s, 140, 40).press("", "Receive · 2:1", "only ranks 2-3")
}

func TestBadCommandsSayWhy(t *testing.T) {
	d := farm(t)
	for line, want := range map[string]string{
		"fly": "no command", "goto 9": "no rank 9", "goto x": "is no receive", "step 0": "no number of steps", "step rank 7": "no rank 7",
		"until 1:99": "has only 3 receives", "break tag=x": "a tag is a number", "gdb": "no job is running", "pane x": "no pane", "job 2": "no job 2",
		"save /nowhere/x": "cannot write", "open /nowhere": "/nowhere", "pause now": "takes no arguments", "back": "no earlier receive",
	} {
		d.press(":"+line+"\r", want)
	}
}

// The keys leave out those that would start or move a job, or write a file.
func TestRandomInputNeverPanics(t *testing.T) {
	const keys = "1234\t\t\tjjkkhlgG[] -+=omBzN?\x04\x15\x1b\x7f"
	random := rand.New(rand.NewPCG(1, 2))
	for _, d := range []driver{farm(t), farm(t).stopped(2, ""), drive(t, generatedFarm(t, 300, 1, hostile), 80, 24), drive(t, nil, 80, 24)} {
		for range 1200 {
			switch random.IntN(20) {
			case 0:
				d.resize(1+random.IntN(200), 1+random.IntN(50))
			case 1, 2, 3:
				d.deliver(tea.MouseMsg{X: random.IntN(d.width), Y: random.IntN(d.height), Button: tea.MouseButton(1 + random.IntN(5)), Action: tea.MouseActionPress})
			case 4:
				d.complain(d.execute([]string{"filter 1,3", "filter", "goto 2:2"}[random.IntN(3)]))
				d.scene.Search = "e"
				d.find(1)
			default:
				d.deliver(keyOf(rune(keys[random.IntN(len(keys))])))
			}
		}
	}
}
