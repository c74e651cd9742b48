/* Rank 0 crashes right after MPI_Init, while rank 1 is slow to tell its agent that it is through that call.
 * If the file "never" exists, rank 1 never does. */
#define _GNU_SOURCE
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* Takes the place of the C library's, given -rdynamic. */
ssize_t send(int socket, const void *data, size_t length, int flags) {
  if (length > 7 && !memcmp(data, "join 1 ", 7)) {
    while (access("crashing", F_OK)) usleep(1000);
    puts("late"), fflush(stdout);
    usleep(200000);
    while (!access("never", F_OK)) pause();
  }
  return sendto(socket, data, length, flags, NULL, 0);
}

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    fclose(fopen("crashing", "w"));
    abort();
  }
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
