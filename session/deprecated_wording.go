package session

import (
	"unhang/internal/wording"
)

// PeerName puts a peer into words.
//
// Deprecated: Describe in Definitions words a whole operation. unhang itself uses wording.Peer.
func PeerName(peer int32) string { return wording.Peer(peer) }

// Size puts a number of bytes into words.
//
// Deprecated: Describe in Definitions words a whole operation. unhang itself uses wording.Size.
func Size(bytes int64) string { return wording.Size(bytes) }

// SignalName puts a signal into words, such as "SIGSEGV".
//
// Deprecated: Describe in Definitions words a whole operation. unhang itself uses wording.Signal.
func SignalName(signal int) string { return wording.Signal(signal) }

// Summed says what a checksum is of.
//
// Deprecated: Describe in Definitions words a whole operation. unhang itself uses wording.Summed.
func Summed(sum *Shape) string { return wording.Summed(sum) }
