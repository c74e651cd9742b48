// Package cdc is Clock Delta Compression: a codec for the order in which a
// rank's messages arrived. It has four stages:
//
//  1. Redundancy elimination splits events into tables ([Split]).
//  2. Permutation keeps only the [Moves] away from a reference order.
//  3. Linear prediction turns growing indices into small errors ([AppendColumn]).
//  4. Zstandard removes the repetition that is left ([Compress]).
//
// [AppendPolls] and [AppendMatches] code what one rank knows while it runs.
// [EncodeSenders] codes senders against Lamport order, once all sends are known.
// [Measure] applies the stages to rows that carry Lamport clocks.
//
// Every function is safe for concurrent use. Those that take a dst append to
// it, and a decoder that fails returns dst at its original length.
// docs/cdc.md gives the byte format.
package cdc

import (
	"errors"
	"fmt"
)

// MaxBlock is the most entries that a block of polls or matches holds.
const MaxBlock = 1 << 20

// ErrCorrupt is wrapped by every error of this package.
var ErrCorrupt = errors.New("the record is damaged or cut short")

func corrupt(what string) error {
	return fmt.Errorf("%w: %s", ErrCorrupt, what)
}
