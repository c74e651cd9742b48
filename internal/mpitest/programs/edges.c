/* Ways in which rank 1 drops out of a job, or keeps it waiting. The argument names one. */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char *chosen;

static int is(const char *name) { return !strcmp(chosen, name); }

static void finalize(void) { MPI_Finalize(); }

static void before_init(void) {
  const char *me = getenv("PMI_RANK") ? getenv("PMI_RANK") : getenv("OMPI_COMM_WORLD_RANK");
  int size;
  if (atoi(me) != 1) return;
  if (is("early_exit")) exit(3); /* here: early_exit */
  if (is("early_call")) MPI_Comm_size(MPI_COMM_WORLD, &size); /* here: early_call */
}

/* The child waits for a message that its parent does not live to send. */
static void spawn(char *program) {
  MPI_Comm other;
  MPI_Comm_get_parent(&other);
  int is_parent = other == MPI_COMM_NULL;
  if (is_parent) MPI_Comm_spawn(program, (char *[]){(char *)chosen, NULL}, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other, MPI_ERRCODES_IGNORE);
  MPI_Barrier(other);
  if (is_parent) abort(); /* here: spawner_dies */
  MPI_Recv(NULL, 0, MPI_INT, 0, 0, other, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
  int rank, value = 0;
  MPI_Datatype type;
  chosen = argv[1];
  before_init();
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  if (is("spawner_dies")) spawn(argv[0]);
  if (rank == 1 && is("bad_rank")) MPI_Send(&value, 1, MPI_INT, 99, 0, MPI_COMM_WORLD); /* here: bad_rank */
  if (rank == 1 && is("bad_type")) MPI_Type_contiguous(-1, MPI_INT, &type); /* here: bad_type */
  if (rank == 1 && is("named_pipe") && !mkfifo("commands", 0600)) value = open("commands", O_RDONLY); /* here: named_pipe */
  if (rank == 1 && is("child_pipe")) value = fgetc(popen("exec sleep 20", "r")); /* here: child_pipe */
  if (rank == 1 && is("exit_handler") && !atexit(finalize)) exit(2); /* here: exit_handler */
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Finalize();
  if (rank == 1 && is("failed_check")) exit(4); /* here: failed_check */
  return 0;
}
