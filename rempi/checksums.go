package rempi

import (
	"fmt"
	"strings"

	"unhang/internal/mpi"
)

// movesBlocks reports whether the call is a collective with buffers.
func (w wrapper) movesBlocks() bool { return w.is(mpi.SameSize | mpi.OwnSize) }

// readsInput is movesBlocks but for the call that only makes a persistent collective.
func (w wrapper) readsInput() bool { return w.movesBlocks() && !w.is(mpi.Persistent) }

// pattern is the name that all forms of a collective share, such as ALLTOALL for MPI_Ialltoallw.
func (w wrapper) pattern() string { return "PATTERN_" + strings.ToUpper(string(w.Pattern)) }

// collective is the initializer of a struct collective.
func (w wrapper) collective() string {
	return fmt.Sprintf("{%s, comm, %s, %s, %s}", w.pattern(), w.either("root", "0"), w.blocks("from"), w.blocks("to"))
}

// blocks is the initializer of a struct blocks. A broadcast has one buffer, and a reduction one count and type, for both sides.
func (w wrapper) blocks(side string) string {
	fields := []string{".buffer = " + w.either(side, "to")}
	for _, field := range []string{"count", "counts", "places", "type", "types"} {
		argument := w.either(side+"_"+field, field)
		if !w.has(argument) {
			continue
		}
		if field == "counts" || field == "places" {
			argument = "NUMBERS(" + argument + ")"
		}
		fields = append(fields, "."+field+" = "+argument)
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

// checksumming surrounds the statements that make a call. The input is read first, since the result may replace it.
func (w wrapper) checksumming(making []string) []string {
	switch {
	case !w.movesBlocks():
		return making
	case w.is(mpi.Persistent):
		return append(making, "if (!error) keep_contents(&collective, *request);")
	case w.is(mpi.Nonblocking):
		return append([]string{"struct contents *contents = before_start(&collective);"}, making...)
	}
	making = append([]string{"struct contents *contents = before_collective(&operation, &collective);"}, making...)
	return append(making, "after_collective(&operation, contents, error);")
}
