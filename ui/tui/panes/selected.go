package panes

// Selected tells all about what is under the cursor: a receive, or while the Calls pane has the cursor a collective.
type Selected struct {
	// FollowsCalls reports whether the cursor of the Calls pane is the one that counts.
	FollowsCalls func() bool

	message    Message
	collective Collective
}

type details interface {
	Pane
	Sizer
	Mover
}

func (p *Selected) shown() details {
	if p.FollowsCalls() {
		return &p.collective
	}
	return &p.message
}

// Name implements Pane.
func (p *Selected) Name() string { return p.shown().Name() }

// Draw implements Pane.
func (p *Selected) Draw(s *Scene, area Area) View { return p.shown().Draw(s, area) }

// Height implements Sizer.
func (p *Selected) Height(s *Scene, width int) int { return p.shown().Height(s, width) }

// Move implements Mover.
func (p *Selected) Move(s *Scene, rows int) { p.shown().Move(s, rows) }
