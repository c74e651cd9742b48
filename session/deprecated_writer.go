package session

import (
	"unhang/internal/record"
	"unhang/internal/store"
)

// Dir is the directory of a session that is being written.
//
// Deprecated: A reader has no use for it. unhang itself uses store.Dir.
type Dir = store.Dir

// Create claims a directory that is new or empty.
//
// Deprecated: A reader has no use for it. unhang itself uses store.Create.
func Create(path string, manifest Manifest) (Dir, error) { return store.Create(path, manifest) }

// ThisProcess returns the owner for a session that this process writes.
//
// Deprecated: A reader has no use for it. unhang itself uses record.ThisProcess.
func ThisProcess() Owner { return record.ThisProcess() }

// HostWriter writes what one host adds to a session.
//
// Deprecated: A reader has no use for it. unhang itself uses store.HostWriter.
type HostWriter = store.HostWriter

// HostNotes is what one host's agent has found out.
//
// Deprecated: A reader has no use for it. unhang itself uses record.HostNotes.
type HostNotes = record.HostNotes

// JobWriter writes one host's share in a job.
//
// Deprecated: A reader has no use for it. unhang itself uses store.JobWriter.
type JobWriter = store.JobWriter

// JobPlace is where a job stands in its session.
//
// Deprecated: A reader has no use for it. unhang itself uses store.JobPlace.
type JobPlace = store.JobPlace

// OutputWriter appends the job's output to a session.
//
// Deprecated: A reader has no use for it. unhang itself uses store.OutputWriter.
type OutputWriter = store.OutputWriter

// KeptOutput was the limit for a session's copy of the output in format 1.
//
// Deprecated: A reader has no use for it. unhang itself uses store.KeptOutput.
const KeptOutput = 256 << 20

// Splitter cuts the two streams into lines.
//
// Deprecated: A reader has no use for it. unhang itself uses record.Splitter.
type Splitter = record.Splitter

// Part is what one host knows of a Moment.
//
// Deprecated: A reader has no use for it. unhang itself uses record.Part.
type Part = record.Part

// Graver returns which of two hosts' outcomes is the job's.
//
// Deprecated: A reader has no use for it. unhang itself uses record.Graver.
func Graver(a, b Outcome) Outcome { return record.Graver(a, b) }

// Summarize returns the outcome and time of several parts.
//
// Deprecated: A reader has no use for it. unhang itself uses record.Summarize.
func Summarize(parts []Part) Part { return record.Summarize(parts) }

// MergeParts makes the moment of a job with so many ranks.
//
// Deprecated: A reader has no use for it. unhang itself uses record.MergeParts.
func MergeParts(ranks int, parts []Part, definitions Definitions) *Moment {
	return record.MergeParts(ranks, parts, definitions)
}

// ParseCodec takes "auto", "senders" or "clock-delta".
//
// Deprecated: A reader has no use for it. unhang itself uses store.ParseCodec.
func ParseCodec(name string) (Codec, error) { return store.ParseCodec(name) }
