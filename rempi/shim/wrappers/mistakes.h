/* Checks by which the generated wrappers leave a mistaken call to MPI. A receive that MPI
 * will refuse must fail at once: before it is polled for, and before an exchange has sent. */
#pragma once
#include "../rank.h"
#include "comms.h"
#include "library.h"

HOT bool is_plausible(MPI_Count count, MPI_Datatype type, int tag) {
  return count >= 0 && type && type != MPI_DATATYPE_NULL && (tag >= 0 || tag == MPI_ANY_TAG);
}

SLOW bool is_source(int source, MPI_Comm comm) {
  if (source == MPI_ANY_SOURCE || source == MPI_PROC_NULL) return true;
  int size = 0;
  if (is_inter(comm)) PMPI_Comm_remote_size(comm, &size);
  else PMPI_Comm_size(comm, &size);
  return source >= 0 && source < size;
}
