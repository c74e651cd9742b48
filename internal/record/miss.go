package record

import (
	"unhang/internal/journal"
)

// Miss is a wildcard probe that found nothing. Of those that a loop makes between two calls in the journal, only the first is kept.
type Miss struct {
	journal.Shape
	Operations uint64 // that its rank had begun
	Failures   uint64 // polls of its thread that had failed since one succeeded
}
