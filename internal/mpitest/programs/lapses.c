/* Faults whose victim is the rank that waits, on 4 ranks. "here: CASE" marks the line to be named first.
 *
 * usage: lapses CASE
 */
#include <mpi.h>
#include <pthread.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
static int rank, size, left, right, x, y;

static void skipped_send(void) {
  for (int step = 0; step < 9; step++) {
    if (rank != 2 || step != 5) MPI_Send(&x, 1, MPI_INT, right, 0, WORLD); /* here: skipped_send */
    MPI_Recv(&y, 1, MPI_INT, left, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
  }
}

static void past_a_barrier(void) {
  for (int step = 0; step < 9; step++) {
    if (rank != 2 || step != 5) MPI_Barrier(WORLD); /* here: past_a_barrier */
    MPI_Sendrecv(&x, 1, MPI_INT, right, 0, &y, 1, MPI_INT, left, 0, WORLD, MPI_STATUS_IGNORE);
  }
}

static void never_started(void) {
  MPI_Request requests[2];
  MPI_Recv_init(&y, 1, MPI_INT, left, 0, WORLD, &requests[0]);
  MPI_Send_init(&x, 1, MPI_INT, right, 0, WORLD, &requests[1]); /* here: never_started */
  MPI_Startall(rank == 1 ? 1 : 2, requests);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void other_operator(void) {
  for (int step = 0; step < 9; step++)
    MPI_Allreduce(&x, &y, 1, MPI_INT, rank == 3 && step == 2 ? MPI_MAX : MPI_SUM, WORLD); /* here: other_operator */
}

/* The counts end up equal, so the job finishes. The parting lies further back than a capped journal reaches. */
static void made_up_later(void) {
  for (int step = 0; step < 20000; step++) {
    if (rank != 1 || step != 3) MPI_Allreduce(&x, &y, 1, MPI_INT, MPI_SUM, WORLD); /* here: made_up_later */
    MPI_Allreduce(&y, &x, 1, MPI_INT, MPI_SUM, WORLD);
    for (int again = 0; again < 1 + (rank == 1 && step == 50); again++) MPI_Allreduce(MPI_IN_PLACE, &x, 1, MPI_INT, MPI_SUM, WORLD);
  }
}

static void negative_count(void) {
  int counts[4] = {1, 1, 1, 1}, sends[4] = {1, 1, 1, 1}, places[4] = {0, 1, 2, 3}, out[4] = {0}, in[4];
  if (rank == 2) sends[0] = -2147483647;
  MPI_Alltoallv(out, sends, places, MPI_INT, in, counts, places, MPI_INT, WORLD); /* here: negative_count */
}

static void *synchronize(void *unused) {
  MPI_Barrier(WORLD); /* here: two_threads */
  return unused;
}

/* No other rank enters the barrier, so both threads of rank 0 are sure to be in it at once. */
static void two_threads(void) {
  pthread_t threads[2];
  for (int i = 0; i < 2 && rank == 0; i++) pthread_create(&threads[i], NULL, synchronize, NULL);
  for (int i = 0; i < 2 && rank == 0; i++) pthread_join(threads[i], NULL);
  MPI_Recv(&x, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
#define CASE(name) {#name, name}
  static const struct {
    const char *name;
    void (*run)(void);
  } cases[] = {CASE(skipped_send),  CASE(past_a_barrier), CASE(never_started), CASE(other_operator),
               CASE(made_up_later), CASE(negative_count), CASE(two_threads)};
  int level;
  MPI_Init_thread(&argc, &argv, strcmp(argv[1], "two_threads") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  left = (rank + size - 1) % size;
  right = (rank + 1) % size;
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    if (!strcmp(argv[1], cases[i].name)) cases[i].run();
  MPI_Barrier(WORLD);
  MPI_Finalize();
}
