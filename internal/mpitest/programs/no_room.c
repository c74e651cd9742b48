/* Three ranks; it finishes with Open MPI. Rank 0 fills its buffers with data for rank 2, which sleeps. Then it sends
 * to rank 1 what that takes only later. Ranks 0 and 1 look deadlocked until rank 2 wakes and makes room.
 *
 * usage: no_room collectives | messages
 */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MANY = 600, BYTES = 3000, DATA = 1, GO = 2 };
static char backlog[MANY][BYTES], data[BYTES];
static MPI_Request requests[MANY];
static int rank;

static MPI_Comm without(int other) {
  MPI_Comm comm;
  MPI_Comm_split(MPI_COMM_WORLD, rank == other, 0, &comm);
  return comm;
}

static void go_on(void) {
  if (rank == 0) MPI_Send(NULL, 0, MPI_CHAR, 1, GO, MPI_COMM_WORLD);
  if (rank == 1) MPI_Recv(NULL, 0, MPI_CHAR, 0, GO, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* Collectives hold up a send. */
static void collectives(void) {
  MPI_Comm pair = without(1);
  if (rank == 2) sleep(6);
  for (int i = 0; i < MANY && rank != 1; i++) MPI_Ibcast(backlog[i], BYTES, MPI_CHAR, 0, pair, &requests[i]);
  if (rank == 0) MPI_Send(data, BYTES, MPI_CHAR, 1, DATA, MPI_COMM_WORLD);
  go_on();
  if (rank == 1) MPI_Recv(data, BYTES, MPI_CHAR, 0, DATA, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  else MPI_Waitall(MANY, requests, MPI_STATUSES_IGNORE);
}

/* Sends hold up a collective. */
static void messages(void) {
  MPI_Comm pair = without(2);
  if (rank == 2) sleep(6);
  for (int i = 0; i < MANY; i++) {
    if (rank == 0) MPI_Isend(backlog[i], BYTES, MPI_CHAR, 2, DATA, MPI_COMM_WORLD, &requests[i]);
    if (rank == 2) MPI_Irecv(backlog[i], BYTES, MPI_CHAR, 0, DATA, MPI_COMM_WORLD, &requests[i]);
  }
  if (rank == 0) MPI_Bcast(data, BYTES, MPI_CHAR, 0, pair);
  go_on();
  if (rank == 1) MPI_Bcast(data, BYTES, MPI_CHAR, 0, pair);
  else MPI_Waitall(MANY, requests, MPI_STATUSES_IGNORE);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (!strcmp(argv[1], "collectives")) collectives();
  else messages();
  MPI_Finalize();
  if (rank == 0) puts("done");
  return 0;
}
