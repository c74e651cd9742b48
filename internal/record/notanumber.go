package record

import (
	"time"

	"unhang/internal/journal"
)

// SentNotANumber is a rank's first call from one site that had a NaN among its data.
type SentNotANumber struct {
	Rank   int            `json:"-"`
	Number uint64         `json:"number"` // of the call
	Site   journal.SiteID `json:"site"`
	Time   time.Duration  `json:"time"` // before MPI got the data
}
