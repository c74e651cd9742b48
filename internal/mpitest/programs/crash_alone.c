/* Crashes after MPI_Init, also without a launcher. */
#include <mpi.h>
#include <signal.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  raise(SIGSEGV);
  return MPI_Finalize();
}
