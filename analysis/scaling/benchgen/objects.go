package benchgen

import (
	"fmt"
	"strings"

	"unhang/analysis/scaling/trace"
	"unhang/internal/mpi"
)

// A trace lacks the offsets of files and windows, so their collectives are barriers in the program. But
// where one hung, the hang is what matters. So it is made for real, on an empty file or window from the start.

const (
	openFile   = `MPI_File_open(%s, "unhang-benchmark.tmp", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &%s)`
	makeWindow = "MPI_Win_create(NULL, 0, 1, MPI_INFO_NULL, %s, &%s)"
	oneByte    = "&(char){0}, 1, MPI_BYTE, MPI_STATUS_IGNORE"
)

// The arguments of such calls.
var onObjects = map[string]string{
	"File_close": "&%s", "File_sync": "%s", "File_set_size": "%s, 0", "File_set_view": `%s, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL`,
	"File_read_all": "%s, " + oneByte, "File_read_at_all": "%s, rank, " + oneByte, "File_read_ordered": "%s, " + oneByte,
	"File_write_all": "%s, " + oneByte, "File_write_at_all": "%s, rank, " + oneByte, "File_write_ordered": "%s, " + oneByte,
	"Win_fence": "0, %s", "Win_free": "&%s",
}

// stuckOnObject returns the real call for one that hung on a file or a window, or nothing.
func (g *generator) stuckOnObject(node *trace.Node) string {
	name := node.Call.Definition().Name
	switch {
	case !node.Has(trace.Stuck):
		return ""
	case name == "File_open":
		return fmt.Sprintf(openFile, "{comm}", "(MPI_File){0}") + ", stay()"
	case name == "Win_create" || name == "Win_allocate":
		return fmt.Sprintf(makeWindow, "{comm}", "(MPI_Win){0}") + ", stay()"
	case onObjects[name] == "":
		return ""
	}
	kind, object, making := "MPI_File", fmt.Sprint("file", node.Comm), openFile
	if node.Call.Is(mpi.OnWindow) {
		kind, object, making = "MPI_Win", fmt.Sprint("window", node.Comm), makeWindow
	}
	comm := g.comms.name(node.Comm)
	if setUp := fmt.Sprintf("  static %s %s;\n  if (%s != MPI_COMM_NULL) "+making+";\n", kind, object, comm, comm, object); !strings.Contains(g.objects, setUp) {
		g.objects += setUp
	}
	return fmt.Sprintf("MPI_%s("+onObjects[name]+"), stay()", name, object)
}
