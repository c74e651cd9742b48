/* Two ranks that both send and then receive, until the file "go" exists. They print how often.
 *
 * usage: beats [bytes]
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
  static char message[1 << 20];
  int rank, beats = 0, bytes = argc > 1 ? atoi(argv[1]) : 1;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (char done = 0; !done; beats++) {
    done = message[0] = !rank && !access("go", F_OK);
    MPI_Send(message, bytes, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD);
    MPI_Recv(message, bytes, MPI_CHAR, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    done |= message[0];
    if (!rank && !beats) puts("beating"), fflush(stdout);
    usleep(20000);
  }
  if (!rank) printf("result %d\n", beats);
  return MPI_Finalize();
}
