/* Relaxes a rod that is heated unevenly, one piece on each rank. All ranks add
 * up their residuals, but each then tests its own. The coolest piece converges
 * first, its rank leaves the loop alone, and the job hangs.
 */
#include <mpi.h>
#include <stdio.h>

enum { CELLS = 500 };
static int rank, size;
static double u[CELLS + 2], next[CELLS + 2];

static void exchange_edges(void) {
  int left = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  int right = rank < size - 1 ? rank + 1 : MPI_PROC_NULL;
  MPI_Request requests[4];
  MPI_Irecv(&u[0], 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(&u[CELLS + 1], 1, MPI_DOUBLE, right, 1, MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(&u[1], 1, MPI_DOUBLE, left, 1, MPI_COMM_WORLD, &requests[2]);
  MPI_Isend(&u[CELLS], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[3]);
  MPI_Status statuses[4];
  MPI_Waitall(4, requests, statuses);
}

/* Returns the square of the change on this rank. */
static double sweep(void) {
  double heat = 1 + rank, change = 0;
  for (int i = 1; i <= CELLS; i++) {
    next[i] = (u[i - 1] + u[i + 1] + heat) / 2.2;
    change += (next[i] - u[i]) * (next[i] - u[i]);
  }
  for (int i = 1; i <= CELLS; i++) u[i] = next[i];
  return change;
}

static void solve(double tolerance) {
  for (int round = 1; round <= 10000; round++) {
    exchange_edges();
    double local = sweep(), global;
    MPI_Allreduce(&local, &global, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0 && round % 20 == 0) printf("round %d: residual %g\n", round, global), fflush(stdout);
    if (local < tolerance) break;
  }
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  solve(1e-6);
  double hottest;
  MPI_Allreduce(&u[CELLS / 2], &hottest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  if (rank == 0) printf("hottest %g\n", hottest);
  MPI_Finalize();
  return 0;
}
