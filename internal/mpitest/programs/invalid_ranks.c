/* Names ranks that do not exist, beside MPI_PROC_NULL, and carries on.
 *
 * usage: invalid_ranks      (2 ranks)
 */
#include <mpi.h>

int main(int argc, char **argv) {
  int word = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Send(&word, 1, MPI_INT, MPI_PROC_NULL, 1, MPI_COMM_WORLD);
  MPI_Send(&word, 1, MPI_INT, 99, 2, MPI_COMM_WORLD);
  MPI_Recv(&word, 1, MPI_INT, 2, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
