package session

import "unhang/internal/wording"

// PeerName puts a peer into words.
func PeerName(peer int32) string { return wording.Peer(peer) }

// Size puts a number of bytes into words.
func Size(bytes int64) string { return wording.Size(bytes) }

// SignalName puts a signal into words.
func SignalName(signal int) string { return wording.Signal(signal) }

// Summed says what a checksum is of.
func Summed(sum *Shape) string { return wording.Summed(sum) }
