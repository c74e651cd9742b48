package controller

import "unhang/session"

// Flip forces another match on one receive.
type Flip struct{}

func (r *Run) provocation() *session.Provocation { return nil }
