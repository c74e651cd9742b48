/* Calls of many kinds, for a replay that stops at them. Each comment has the call's number. Run on 3 ranks.
 *
 * usage: calls [crash | threads]
 * With threads, $LATE_THREAD says which of the two starts late.
 */
#include <math.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LARGE = 1 << 17, ROUNDS = 5 };
static double field[LARGE];
static MPI_Comm comms[2];
static int rank, size;

static void kinds(void) {
  for (int i = 0; i < 100; i++) field[i] = i;
  if (rank == 2) field[70] = NAN;
  MPI_Allreduce(MPI_IN_PLACE, field, 100, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); /* 2 */

  int left;
  MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % size, 0, &left, 1, MPI_INT, (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* 3 */

  /* Only the root's arguments for the result mean anything. */
  int own[] = {10 * rank, 10 * rank + 1}, all[6], counts[] = {1, 2, 2}, places[] = {5, 2, 0}, *wild = (int *)8;
  int is_root = rank == 1;
  MPI_Gatherv(own, counts[rank], MPI_INT, is_root ? all : wild, is_root ? counts : wild, is_root ? places : wild, MPI_INT, 1, MPI_COMM_WORLD); /* 6 */

  MPI_Request request;
  int sum = rank + 1, done = 0;
  if (rank == 0) usleep(20000);
  MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request); /* 7 */
  while (!done) MPI_Test(&request, &done, MPI_STATUS_IGNORE);                        /* 8 */

  MPI_Datatype every_other;
  MPI_Type_vector(LARGE / 2, 1, 2, MPI_DOUBLE, &every_other);
  MPI_Type_commit(&every_other);
  MPI_Bcast(field, 1, every_other, 0, MPI_COMM_WORLD); /* 9 */

  struct { double value; int rank; } mine = {rank == 1 ? 2.5 : 0.5, rank}, best;
  MPI_Allreduce(&mine, &best, 1, MPI_DOUBLE_INT, MPI_MAXLOC, MPI_COMM_WORLD); /* 10 */
}

static void crash(void) {
  double *unreadable = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (rank > 0) pause();
  MPI_Allreduce(unreadable, field, 8, MPI_DOUBLE, MPI_SUM, MPI_COMM_SELF); /* 2 */
}

static void *work(void *which) {
  long thread = (long)which;
  if (atoi(getenv("LATE_THREAD")) == thread) usleep(300000);
  for (int round = 1; round <= ROUNDS; round++) {
    MPI_Barrier(comms[thread]);
    if (rank == 0) printf("thread %ld is past round %d\n", thread, round);
    fflush(stdout);
  }
  return NULL;
}

static void threads(void) {
  pthread_t ids[2];
  for (int i = 0; i < 2; i++) MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]); /* 2 and 3 */
  for (long i = 0; i < 2; i++) pthread_create(&ids[i], NULL, work, (void *)i);
  for (int i = 0; i < 2; i++) pthread_join(ids[i], NULL);
}

int main(int argc, char **argv) {
  const char *mode = argc > 1 ? argv[1] : "";
  int level = strcmp(mode, "threads") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE;
  MPI_Init_thread(&argc, &argv, level, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (!strcmp(mode, "crash")) crash();
  else if (!strcmp(mode, "threads")) threads();
  else kinds();
  MPI_Finalize(); /* 11 */
}
