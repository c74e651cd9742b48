/* One rank that waits for itself. */
#include <mpi.h>

int main(int argc, char **argv) {
  int value;
  MPI_Init(&argc, &argv);
  MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* here: recv */
  return MPI_Finalize();
}
