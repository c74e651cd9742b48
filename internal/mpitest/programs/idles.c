/* Jobs that give an agent little to do, until the file "go" exists.
 *
 * usage: idles sleeps|computes|waits|beats|writes
 */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int rank, done = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  FILE *log = strcmp(argv[1], "writes") ? NULL : fopen("idles.log", "w");
  MPI_Barrier(MPI_COMM_WORLD);
  if (!rank) puts("idling"), fflush(stdout);
  if (rank && !strcmp(argv[1], "waits")) done = 1;
  while (!done) {
    if (strcmp(argv[1], "computes")) usleep(10000);
    if (log && access("enough", F_OK)) fputs("a line\n", log), fflush(log);
    done = !access("go", F_OK);
    if (!strcmp(argv[1], "beats")) MPI_Bcast(&done, 1, MPI_INT, 0, MPI_COMM_WORLD);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
