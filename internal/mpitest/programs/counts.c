/* Rank 0 takes numbers from any rank, and says whose. The rounds are slow until the file "go" exists.
 *
 * usage: counts ROUNDS
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int rank, size, taken = 0;
  MPI_Status status;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int round = 0; round < atoi(argv[1]); round++) {
    if (rank) MPI_Send(&round, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    for (int other = 1, number; !rank && other < size; other++) {
      MPI_Recv(&number, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
      printf("took %d from %d\n", ++taken, status.MPI_SOURCE);
      fflush(stdout);
    }
    if (access("go", F_OK)) usleep(100000);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  return MPI_Finalize();
}
