// Package record has the plain data of a session: what its writers store and its readers get back. It opens no session.
package record

import (
	"unhang/internal/journal"
	"unhang/internal/wording"
)

// Definitions give meaning to the numbers in a job's events.
type Definitions struct {
	Sites map[journal.SiteID]Site
	Comms map[journal.CommID]*journal.Comm
}

// Comm returns a communicator, window or file, or nil if it is not known.
func (d Definitions) Comm(id journal.CommID) *journal.Comm { return d.Comms[id] }

// CommName names a communicator, window or file in a sentence.
func (d Definitions) CommName(id journal.CommID) string {
	siteName := func(site journal.SiteID) string { return d.Sites[site].String() }
	return wording.Comm(id, d.Comms[id], siteName)
}

// Describe puts an operation into words, such as "MPI_Recv from any rank, tag 7". It leaves out the site.
func (d Definitions) Describe(operation journal.Shape) string {
	return wording.Operation(operation, d.CommName)
}
