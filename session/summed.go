package session

import (
	"fmt"

	"unhang/internal/journal"
)

// Summed says what a checksum is of, such as "input to MPI_Allreduce".
func Summed(sum *Shape) string {
	switch {
	case !sum.SumsCollective():
		return fmt.Sprintf("message to %s with tag %d", PeerName(sum.Peer), sum.Tag)
	case sum.Tag == journal.SumOfInput:
		return "input to " + sum.Call.String()
	}
	return "result of " + sum.Call.String()
}
