/* With -DLIBRARY, a library that does all of a job's communication. Without, the program that calls it. */
#include <mpi.h>
#include <unistd.h>

void step(void);

#ifdef LIBRARY
void step(void) {
  MPI_Barrier(MPI_COMM_WORLD); /* in the library */
  usleep(10000);
}
#else
int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  for (int i = 0; i < 10; i++) step();
  MPI_Finalize();
  return 0;
}
#endif
