// Package panes holds the parts that the TUI's screens are made of.
//
// A pane draws a Scene and does no I/O. To add one, implement Pane and whichever
// of the small interfaces below apply, and give it a place in ui/tui/screens.go.
package panes

import (
	"unhang/stat"
	"unhang/ui/tui/draw"
)

// Pane is a titled part of a screen.
type Pane interface {
	// Name is one word, for the pane's tab.
	Name() string
	// Draw must cost no more than what is visible. Lines that do not fit are cut.
	Draw(s *Scene, area Area) View
}

// Area is the room that a pane has.
type Area struct {
	Width, Height int
	Focused       bool
}

// View is a drawn pane.
type View struct {
	Note  string // follows the name in the title
	Lines []draw.Line
}

type (
	// Mover has a cursor or scrolls. A move beyond either end stops there.
	Mover interface{ Move(s *Scene, rows int) }
	// Clicker takes clicks, in the cells of its last View.
	Clicker interface{ Click(s *Scene, x, y int) }
	// Searcher moves to the next (+1) or previous (-1) place that holds Scene.Search, and reports whether there is one.
	Searcher interface {
		Find(s *Scene, direction int) bool
	}
	// Sizer needs only so many rows.
	Sizer interface{ Height(s *Scene, width int) int }
	// Pointer has a place in the program under its cursor, which the source pane follows.
	Pointer interface{ Spot(s *Scene) stat.Frame }
	// Keyed has keys of its own, which go before the TUI's.
	Keyed interface{ Keys() []Key }
)

// Key is something that the user can do with one key.
type Key struct {
	Keys  []string // as Bubble Tea names them
	Label string   // the keys, for the footer and the help
	Hint  string   // for the footer; empty keeps it out
	Help  string
	When  func(*Scene) bool // nil is always
	Do    func(*Scene)
}

// Runs returns a Key's Do that runs a command of the `:` line.
func Runs(command string) func(*Scene) { return func(s *Scene) { s.Request(command) } }

func message(area Area, text string) View {
	return View{Lines: draw.Text(draw.Faint, " "+text).Wrap(area.Width, 1)}
}
