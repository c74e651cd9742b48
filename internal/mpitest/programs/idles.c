/* Jobs that give an agent little to do, until the file "go" exists.
 *
 * usage: idles sleeps|writes
 *   writes   adds lines to a file, until the file "enough" exists
 */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  FILE *log = strcmp(argv[1], "writes") ? NULL : fopen("idles.log", "w");
  MPI_Barrier(MPI_COMM_WORLD);
  if (!rank) puts("idling"), fflush(stdout);
  while (access("go", F_OK)) {
    usleep(10000);
    if (log && access("enough", F_OK)) fputs("a line\n", log), fflush(log);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
