// Package access holds the file accesses that --trace-io records, and codes them as pieces of an annex.
package access

import "unhang/internal/journal"

// Annex is the name under which a job keeps them.
const Annex = "accesses"

// Kind says what happened to a file.
type Kind uint8

// The kinds. Stored records hold their numbers.
const (
	Read Kind = iota
	Write
	Truncate // to Offset
	Open
	Close
	Sync
	Seek   // sets an MPI file's shared pointer
	Unseen // the program uses the file in a way that cannot be traced
)

// Flags qualify a record.
type Flags uint8

// The flags.
const (
	Nonblocking  Flags = 1 << iota // it ends when the operation that begins next completes
	Shared                         // at the shared pointer, so Offset is not known
	Ordered                        // likewise, and collective
	Relative                       // a Seek from where the pointer is
	Atomic                         // in MPI's atomic mode
	Buffered                       // it passed through a stream's buffer between Begin and End
	Appended                       // the kernel put it at the file's end
	PlacedBySize                   // an append whose Offset comes from the file's size after it, so it may lie earlier
)

// Point is a place between two events of a rank's journal.
type Point struct {
	Operations int64 // how many the rank had begun
	// Completions counts those since the last of them began. With AllCompletions the point lies just before the next.
	Completions int64
	Step        int64 // orders the points of one rank
}

// AllCompletions stands for a count that is not known.
const AllCompletions = -1

// Record is one thing that a rank did to a file.
type Record struct {
	Kind  Kind
	Flags Flags
	// File, Origin and View count the rank's definitions from 1; 0 is none.
	File, Origin, View int32
	Descriptor         int32
	Comm               journal.CommID // of an MPI file, which has no descriptor
	// With a View these count its bytes, and else the file's.
	Offset, Length int64
	Begin, End     Point
}

// Origin is a function and where it was called from.
type Origin struct {
	Function string `json:"function"`
	// Site has the whole path of native frames. Script is the line of a Python program above them.
	Site   journal.SiteID `json:"site,omitempty"`
	Script journal.SiteID `json:"script,omitempty"`
}

// Definitions give meaning to the numbers in a rank's records.
type Definitions struct {
	Files   []File   `json:"files,omitempty"`
	Origins []Origin `json:"origins,omitempty"`
	Views   []View   `json:"views,omitempty"`
}

// Piece continues the definitions and records of one rank.
type Piece struct {
	Definitions
	// Cut is true if later records were dropped, because there were too many.
	Cut     bool     `json:"cut,omitempty"`
	Records []Record `json:"-"`
}
