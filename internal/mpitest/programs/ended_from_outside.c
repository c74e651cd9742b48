/* Rank 0 takes two messages of different kinds with wildcards, which is a harmless race. Then the job is ended.
 *
 * usage: ended_from_outside SIGNAL [LAUNCHER]      (3 ranks)
 * The signal goes to rank 0, or to the launcher if its process id is given.
 */
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int rank, word = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    MPI_Recv(&word, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(&word, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    kill(argc > 2 ? atoi(argv[2]) : getpid(), atoi(argv[1]));
    for (;;) pause();
  }
  MPI_Send(&word, 1, MPI_INT, 0, rank, MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
