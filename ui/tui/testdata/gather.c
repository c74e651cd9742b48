/* Workers send rank 0 messages too large to be buffered, with collectives in between.
 *
 * usage: gather ROUNDS [write | flood | nap]
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LARGE = 1 << 17, DATA = 5, REPLY = 6 };
static double data[LARGE];

__attribute__((noinline)) static void gather(int round, int rank, int size) {
  if (rank > 0) {
    data[0] = round + 0.5;
    MPI_Send(data, LARGE, MPI_DOUBLE, 0, DATA, MPI_COMM_WORLD);
    return;
  }
  for (int i = 1; i < size; i++)
    MPI_Recv(data, LARGE, MPI_DOUBLE, MPI_ANY_SOURCE, DATA, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* here: gather */
}

int main(int argc, char **argv) {
  int rank, size, sum;
  const char *mode = argc > 2 ? argv[2] : "";
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (long line = 0; !strcmp(mode, "flood") && rank == 0; line++) printf("\033]0;hostile\007\033[2J line %ld\n", line);
  for (int round = 0; round < atoi(argv[1]); round++) {
    gather(round, rank, size);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (int to = 1; rank == 0 && to < size; to++) MPI_Send(data, LARGE, MPI_DOUBLE, to, REPLY, MPI_COMM_WORLD);
    if (rank > 0) MPI_Recv(data, LARGE, MPI_DOUBLE, 0, REPLY, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* here: reply */
    MPI_Bcast(data, LARGE, MPI_DOUBLE, size - 1, MPI_COMM_WORLD);
    if (!strcmp(mode, "nap")) usleep(100000);
  }
  FILE *result = rank == 0 && !strcmp(mode, "write") ? fopen("result.txt", "w") : NULL;
  if (result) fprintf(result, "%d\n", getpid()), fclose(result);
  if (rank == 0) puts("all done");
  MPI_Finalize();
  return 0;
}
