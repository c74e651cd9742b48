/* Hangs on 4 ranks. Small broadcasts return at once, so three ranks get many collectives ahead of the last.
 *
 * usage: runs_ahead NAME
 *   never_joins   rank 3 enters none of them
 *   falls_behind  rank 3 enters only the first
 */
#include <mpi.h>
#include <string.h>

int main(int argc, char **argv) {
  int rank, value = 0, rounds = 10;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 3) rounds = strcmp(argv[1], "never_joins") ? 1 : 0;
  for (int round = 0; round < rounds; round++) MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
  if (rank == 3) MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* here: never_joins and here: falls_behind */
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
