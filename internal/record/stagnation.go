package record

import "time"

// Stagnation is the sign by which a job that moves seems to get nowhere.
type Stagnation struct {
	Sign Sign `json:"sign"`
	// Since is when that began, counted from the session's start.
	Since time.Duration `json:"since"`
}

// Sign is a kind of Stagnation.
type Sign string

// The signs.
const (
	OnlyOutput  Sign = "only_output"  // the job writes, and completes no communication
	EndlessLoop Sign = "endless_loop" // a loop repeats far more often than ever before, or on a result that is NaN
)
