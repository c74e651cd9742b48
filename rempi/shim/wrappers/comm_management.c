/* What the calls that make a communicator from a group, or free one, need besides being journaled. */
#include "../rank.h"
#include "../tables.h"
#include "comms.h"
#include "held.h"
#include "library.h"
#include "state.h"

#include <limits.h>

static int tag_of_text(const char *text) {
  uint64_t hash = 1;
  for (; text && *text; text++) hash = mix(hash, *text);
  return hash & INT_MAX;
}

static bool is_member(MPI_Group group) {
  int own = MPI_UNDEFINED;
  if (group != MPI_GROUP_NULL) PMPI_Group_rank(group, &own);
  return own != MPI_UNDEFINED;
}

static int free_comm(MPI_Comm *comm, int (*really)(MPI_Comm *)) {
  MPI_Comm handle = *comm;
  uint32_t number = lookup(&comms, KEY(handle));
  /* A receive that is held back can no longer be posted once its communicator is gone. */
  if (number) release_held_on(number);
  if (handle == mpi.polled) mpi.polled = MPI_COMM_NULL;
  int error = really(comm);
  /* Destructors of its attributes may still have used it, and another thread may have its handle by now. */
  if (!error && comm_lives(handle, number)) remember(&comms, KEY(handle), 0);
  return error;
}
