package panes

// Files is a pane of the Analysis screen.
type Files struct{ _ int }

// Name implements Pane.
func (*Files) Name() string { return "Files" }

// Draw implements Pane.
func (*Files) Draw(_ *Scene, area Area) View { return message(area, "Not available yet.") }
