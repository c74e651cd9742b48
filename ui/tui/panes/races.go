package panes

// Races is a pane of the Analysis screen.
type Races struct{ _ int }

// Name implements Pane.
func (*Races) Name() string { return "Races" }

// Draw implements Pane.
func (*Races) Draw(_ *Scene, area Area) View { return message(area, "Not available yet.") }
