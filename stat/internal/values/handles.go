package values

import (
	"fmt"
	"strings"
)

// handleTypes are integers in MPICH and its relatives.
var handleTypes = []string{"MPI_Comm", "MPI_Datatype", "MPI_Op", "MPI_Request", "MPI_Group", "MPI_Win", "MPI_Info", "MPI_Errhandler", "MPI_Message"}

// handleNames has the common handles of MPICH's binary interface.
var handleNames = map[uint32]string{
	0x04000000: "MPI_COMM_NULL", 0x44000000: "MPI_COMM_WORLD", 0x44000001: "MPI_COMM_SELF",
	0x08000000: "MPI_GROUP_NULL", 0x0c000000: "MPI_DATATYPE_NULL", 0x18000000: "MPI_OP_NULL",
	0x1c000000: "MPI_INFO_NULL", 0x20000000: "MPI_WIN_NULL", 0x2c000000: "MPI_REQUEST_NULL",
	0x4c000101: "MPI_CHAR", 0x4c00010d: "MPI_BYTE", 0x4c000405: "MPI_INT", 0x4c000807: "MPI_LONG",
	0x4c00040a: "MPI_FLOAT", 0x4c00080b: "MPI_DOUBLE",
	0x58000001: "MPI_MAX", 0x58000002: "MPI_MIN", 0x58000003: "MPI_SUM", 0x58000004: "MPI_PROD",
}

func nameOfHandle(handle uint32) string {
	if name, isPredefined := handleNames[handle]; isPredefined {
		return name
	}
	return fmt.Sprintf("handle %#x", handle)
}

// nameOfStatic names a pointer to a static variable. Open MPI's predefined handles are such pointers.
func nameOfStatic(symbol string) string {
	if symbol == "ompi_mpi_op_null" {
		return "MPI_OP_NULL"
	}
	for _, prefix := range []string{"ompi_mpi_op_", "ompi_mpi_", "ompi_"} {
		if name, isHandle := strings.CutPrefix(symbol, prefix); isHandle {
			return "MPI_" + strings.ToUpper(name)
		}
	}
	return "&" + symbol
}
