package panes

// Trace is a pane of the Analysis screen.
type Trace struct{ _ int }

// Name implements Pane.
func (*Trace) Name() string { return "Trace" }

// Draw implements Pane.
func (*Trace) Draw(_ *Scene, area Area) View { return message(area, "Not available yet.") }
