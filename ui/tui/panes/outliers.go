package panes

// Outliers is a pane of the Analysis screen.
type Outliers struct{ _ int }

// Name implements Pane.
func (*Outliers) Name() string { return "Outliers" }

// Draw implements Pane.
func (*Outliers) Draw(_ *Scene, area Area) View { return message(area, "Not available yet.") }
