/* Calls that are journaled and otherwise left alone: collectives and file access. */
#include "wrappers.h"

HOT struct operation plain_operation(struct call *call, uint32_t comm, int peer, int64_t bytes) {
  return (struct operation){.name = call->name, .comm = comm, .peer = peer < 0 ? PEER_NONE : peer, .bytes = bytes};
}

/* MPI may not return from it, so this is the last chance to see what the wildcards have matched. */
HOT void enter_blocking(struct call *call, struct operation *operation) {
  begin_operation(call, operation, EVENT_ENTER, 0);
  if (unlikely(mpi.first_held)) release_held();
  look_at_wildcards();
}

/* MPI checks arguments before it talks to another rank, so such a call can be made again. */
static uint8_t not_entered_if_refused(int error) {
  if (!error) return 0;
  static const int refusals[] = {MPI_ERR_BUFFER, MPI_ERR_COUNT, MPI_ERR_TYPE,     MPI_ERR_TAG,  MPI_ERR_COMM, MPI_ERR_RANK,
                                 MPI_ERR_ROOT,   MPI_ERR_GROUP, MPI_ERR_TOPOLOGY, MPI_ERR_DIMS, MPI_ERR_OP,   MPI_ERR_ARG};
  int class = MPI_SUCCESS;
  PMPI_Error_class(error, &class);
  for (size_t i = 0; i < sizeof refusals / sizeof *refusals; i++)
    if (class == refusals[i]) return FLAG_NOT_ENTERED;
  return 0;
}

HOT int started_plain(struct call *call, struct operation *operation, int error, const MPI_Request *handle, bool opaque) {
  struct request *request = started(call, operation, error, handle);
  if (request) request->opaque = opaque;
  if (unlikely(mpi.first_held)) release_held();
  return error;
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

/* A prefix such as "ufs:" names the file system's driver. */
static bool may_touch_file(const char *name, int mode) {
  const char *colon = name ? strchr(name, ':') : NULL;
  if (colon && !memchr(name, '/', colon - name)) name = colon + 1;
  return unhang_note_file(AT_FDCWD, name, mode & MPI_MODE_RDONLY ? O_RDONLY : mode & MPI_MODE_RDWR ? O_RDWR : O_WRONLY);
}

static void count_file_write(void) { __atomic_add_fetch(&rank.shared->writes, 1, __ATOMIC_RELAXED); }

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
