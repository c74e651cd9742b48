package agent

// Delays say where ranks are held up.
type Delays struct{}

// Flip forces another match on one receive.
type Flip struct{}

// provoke sets up a rank that has joined, while it waits for the answer.
func (r *rank) provoke() {}
