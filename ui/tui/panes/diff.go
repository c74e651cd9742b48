package panes

// Diff is a pane of the Analysis screen.
type Diff struct{ _ int }

// Name implements Pane.
func (*Diff) Name() string { return "Diff" }

// Draw implements Pane.
func (*Diff) Draw(_ *Scene, area Area) View { return message(area, "Not available yet.") }
