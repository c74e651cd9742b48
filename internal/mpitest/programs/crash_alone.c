/* Crashes after MPI_Init, also without a launcher. */
#include <mpi.h>
#include <signal.h>
#include <unistd.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  sleep(2); /* it is seen to run */
  raise(SIGSEGV);
  return MPI_Finalize();
}
