/* Hangs in about one run of ten, by a race that microseconds decide. Rank 0
 * assumes that rank 1's message has come by the time it looks. Both compute for
 * a time that depends on their process ids, and rank 0 mostly for longer.
 *
 * usage: sometimes      (2 ranks)
 */
#include "observe.h"

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  uint64_t state = (uint64_t)getpid() * getpid() * 2654435761u;
  int value = 0, arrived = 0;
  for (int warm = 0; warm < 100; warm++) MPI_Barrier(WORLD);
  for (volatile unsigned work = draw(&state, 200000) + (rank == 0) * 120000; work; work--) continue;
  if (rank) MPI_Send(&value, 1, MPI_INT, 0, 0, WORLD);
  for (int look = 0; !rank && look < 2; look++) MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &arrived, MPI_STATUS_IGNORE);
  if (!rank) MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, arrived ? 0 : 1, WORLD, MPI_STATUS_IGNORE), puts("finished");
  return MPI_Finalize();
}
