/* A rank that has loaded all of MPI and uses no processor time. */
#include <mpi.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int argc, char **argv) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  MPI_Init(&argc, &argv);
  pause(); /* here: pause */
  return MPI_Finalize();
}
