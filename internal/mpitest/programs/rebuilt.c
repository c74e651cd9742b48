/* Two ranks that wait for a file "go", and then deadlock unless they have an argument.
 * With -DLIBRARY it is the library in which rank 1 does so.
 */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int take(int from);

#ifdef LIBRARY
int take(int from) {
  int token;
  MPI_Recv(&token, 1, MPI_INT, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* in the library */
  return token;
}
#else
int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  puts("ready");
  fflush(stdout);
  while (access("go", F_OK)) usleep(10000);
  if (rank == 1) take(0);
  else if (argc > 1) MPI_Send(&rank, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
  else MPI_Recv(&rank, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* in the program */
  return MPI_Finalize();
}
#endif
