// Package staging reads a job's libraries and Python modules once, and hands them down the tree
// of agents into a cache on each host. The controller has the Reader, and each agent a Host.
// The ranks' side is in rempi/shim: staged.h, audit and imports.
package staging

import (
	"io"
	"regexp"
)

// DefaultLimit is the size of a host's cache.
const DefaultLimit = 2 << 30

// Config says what is staged. Without Areas nothing is.
type Config struct {
	Areas []Area
	Limit int64
	Place string // of the caches; its variables are expanded on each host, and empty is the temporary directory
}

// Verdict is what is known of a path. shim/staged.h has the same numbers.
type Verdict uint32

// The verdicts. The last two pass only from an agent to a rank.
const (
	Unknown Verdict = iota // the rank must ask the file system
	Missing
	Found
	pending
	refused
)

// Listing is a directory.
type Listing struct {
	Verdict
	Version
	Names []string // sorted
}

// File is a regular file.
type File struct {
	Verdict
	Version
	Path string // without symbolic links
}

// Version differs once a file has been changed or replaced.
type Version struct {
	Device, Inode           uint64
	Size, Modified, Changed int64
	Mode                    uint32
}

// source is the file system, or the next place up the tree.
type source interface {
	list(dir string) Listing
	describe(path string) File
	fetch(file File, to io.Writer) error
	// report returns once no host holds an answer from before the call. An inode other than 0 is open for writing.
	report(inode uint64)
}

// loadable matches the names whose changes count. is_loadable in shim/staged.h must agree.
var loadable = regexp.MustCompile(`\.so\.|\.(so|py|pyc|zip|egg)$`)

const fallsBack = "; ranks load from the original paths"
