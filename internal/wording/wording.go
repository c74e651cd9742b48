// Package wording puts operations, peers, sizes and signals into the words that every report uses.
package wording

import (
	"cmp"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"unhang/internal/journal"
	"unhang/internal/mpi"
)

// Operation puts an operation into words, such as "MPI_Recv from any rank, tag 7". It leaves out the site.
func Operation(operation journal.Shape, commName func(journal.CommID) string) string {
	text := operation.Name().String()
	sized := false
	switch operation.Call.Kind() {
	case mpi.Send:
		text += " to " + peerOf(operation) + ", " + tagName(operation.Tag)
		sized = true
	case mpi.Receive, mpi.Probe, mpi.MatchedProbe, mpi.MatchedReceive:
		text += " from " + peerOf(operation) + ", " + tagName(operation.Tag)
		onlyPosted := operation.Kind == journal.Enter || operation.Kind == journal.Post
		sized = !onlyPosted || operation.Has(journal.Takes)
	case mpi.Collective:
		if operation.Peer >= 0 {
			text += fmt.Sprintf(" with root %d", operation.Peer)
		}
		sized = operation.Bytes > 0
	case mpi.OneSided, mpi.Lock, mpi.Unlock, mpi.Synchronize:
		if operation.Peer >= 0 {
			text += " at " + Peer(operation.Peer)
		}
	}
	if sized {
		text += ", " + Size(operation.Bytes)
	}
	if operation.Comm != 0 && operation.Comm != journal.World {
		text += " on " + commName(operation.Comm)
	}
	return text
}

// Comm names a communicator, window or file in a sentence. Its definition is nil if it is not known.
func Comm(id journal.CommID, comm *journal.Comm, siteName func(journal.SiteID) string) string {
	switch {
	case id == journal.World:
		return "MPI_COMM_WORLD"
	case comm == nil:
		return "an unknown communicator"
	case comm.File != "":
		return "the file " + comm.File
	case comm.Parent == 0 && len(comm.Members) == 1 && len(comm.Remote) == 0:
		return "MPI_COMM_SELF"
	}
	noun := "communicator"
	if comm.MadeBy.Is(mpi.OnWindow) {
		noun = "window"
	}
	name := fmt.Sprintf("the %s from %s", noun, comm.MadeBy)
	if site := siteName(comm.Site); site != "" {
		name += " at " + site
	}
	return name
}

// peerOf puts the peer of a send, receive or probe into words.
func peerOf(operation journal.Shape) string {
	if operation.Peer == journal.PeerNone && operation.Has(journal.NoSuchRank) {
		return "a rank that does not exist"
	}
	return Peer(operation.Peer)
}

// Peer puts a peer into words.
func Peer(peer int32) string {
	switch peer {
	case journal.PeerAny:
		return "any rank"
	case journal.PeerNone:
		return "MPI_PROC_NULL"
	case journal.PeerOutside:
		return "another job"
	}
	return fmt.Sprint("rank ", peer)
}

func tagName(tag int32) string {
	if tag == journal.TagAny {
		return "any tag"
	}
	return fmt.Sprint("tag ", tag)
}

// Size puts a number of bytes into words. Below 10,000 it is exact.
func Size(bytes int64) string {
	if bytes == 1 {
		return "1 byte"
	}
	if bytes < 10000 {
		return fmt.Sprint(bytes, " bytes")
	}
	value := float64(bytes) / 1024
	units := []string{"KiB", "MiB", "GiB", "TiB"}
	for value >= 1024 && len(units) > 1 {
		value /= 1024
		units = units[1:]
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", value), ".0") + " " + units[0]
}

// Signal puts a signal into words, such as "SIGSEGV".
func Signal(signal int) string {
	return cmp.Or(unix.SignalName(unix.Signal(signal)), fmt.Sprint("signal ", signal))
}

// Summed says what a checksum is of, such as "input to MPI_Allreduce".
func Summed(sum *journal.Shape) string {
	switch {
	case !sum.SumsCollective():
		return fmt.Sprintf("message to %s with tag %d", Peer(sum.Peer), sum.Tag)
	case sum.Tag == journal.SumOfInput:
		return "input to " + sum.Name().String()
	}
	return "result of " + sum.Name().String()
}
