/* Hangs in about one run of ten, by a race that microseconds decide. Rank 0
 * assumes that rank 1's message comes first; both senders compute for a time
 * that depends on their process ids, and rank 2 mostly for longer.
 *
 * usage: sometimes      (3 ranks)
 */
#include "observe.h"

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  uint64_t state = getpid();
  int value = 0;
  draw(&state, 2);
  MPI_Barrier(WORLD);
  if (rank) {
    for (volatile unsigned work = draw(&state, 100000) + (rank == 2) * 55000; work; work--) continue;
    MPI_Send(&value, 1, MPI_INT, 0, 0, WORLD);
  } else {
    MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(&value, 1, MPI_INT, 2, 0, WORLD, MPI_STATUS_IGNORE);
    printf("finished\n");
  }
  return MPI_Finalize();
}
