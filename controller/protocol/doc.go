// Package protocol has what travels between unhang's processes. All of it is plain data.
//
// An agent is told its Config, answers with a Status, and takes requests such as an Inspection.
// A controller shows a Snapshot to its user interface and to visitors, and takes a Command from them.
package protocol
