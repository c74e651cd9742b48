/* Rank 0 leaves the loop a round early. With an argument it crashes there instead. */
#include <mpi.h>
#include <stdio.h>

int sweeps;

static void solve(int rank, int crashes) {
  char secret[32];
  snprintf(secret, sizeof secret, "key-%d", 7 * 1234567);
  double tol = 1e-6, local = 0.5 + rank, total;
  int iter;
  for (iter = 0; iter < 1000; iter++) {
    if (rank == 0 && iter == 689 && crashes) *(volatile int *)0 = 1;
    if (rank == 0 && iter == 689) break;
    sweeps++;
    MPI_Allreduce(&local, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); /* the others */
  }
  MPI_Recv(&total, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* the suspect */
  printf("%g %s\n", tol, secret);
}

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  solve(rank, argc > 1);
  MPI_Finalize();
}
