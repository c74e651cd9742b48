/* Runs that differ in known ways.
 *
 * usage: variance share PERCENT [ROUNDS]  rank 0 gathers; that share of the rounds takes the messages as they come
 *        variance phases                  only the middle one of three phases races, through a helper that all use
 *        variance steady                  nothing varies, though it polls and has wildcards
 *        variance order|computation|reduction   a sum that differs for this reason; the last with another algorithm of MPI's
 *        variance farm SLOW               workers count their equal tasks; that rank is slow
 *        variance file                    reads steps.in and its input, and appends to result.txt
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank, size;
static unsigned seed;

static __attribute__((noinline)) double take(int source, int tag) {
  volatile double value;
  MPI_Recv((double *)&value, 1, MPI_DOUBLE, source, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* the receive */
  return value;
}

/* Large and small terms, so that their sum depends on their order. */
static double term(int round) { return (rank % 2 ? 1e8 : 1) * (rank == 3 ? -1 : 1) + 1.0 / (3 + round + rank); }

/* The workers dawdle, so that their messages race on any machine. */
static __attribute__((noinline)) double gather(int round, int racing) {
  double value = term(round), sum = 0;
  if (rank > 0) usleep(rand_r(&seed) % 300);
  if (rank > 0) MPI_Send(&value, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD); /* the send */
  for (int i = 1; rank == 0 && i < size; i++) sum += take(racing ? MPI_ANY_SOURCE : i, 0);
  MPI_Barrier(MPI_COMM_WORLD);
  return sum;
}

static __attribute__((noinline)) void ring(int rounds) {
  for (int round = 0; round < rounds; round++) {
    double out = round, in;
    MPI_Request requests[2];
    MPI_Isend(&out, 1, MPI_DOUBLE, (rank + 1) % size, 1, MPI_COMM_WORLD, &requests[0]);
    take(MPI_ANY_SOURCE, 1);
    MPI_Irecv(&in, 1, MPI_DOUBLE, (rank + 1) % size, 2, MPI_COMM_WORLD, &requests[1]);
    MPI_Send(&out, 1, MPI_DOUBLE, (rank + size - 1) % size, 2, MPI_COMM_WORLD);
    for (int done = 0; !done;) MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);
  }
}

static __attribute__((noinline)) void race(int rounds) {
  for (int round = 0; round < rounds; round++) gather(round, 1);
}

static void farm(int slow) {
  enum { TASK, STOP, TASKS = 60 };
  int done = 0, total;
  MPI_Status status = {.MPI_TAG = TASK};
  for (int i = 0; rank == 0 && i < TASKS + size - 1; i++) {
    MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
    MPI_Send(NULL, 0, MPI_INT, status.MPI_SOURCE, i < TASKS ? TASK : STOP, MPI_COMM_WORLD); /* the task */
  }
  for (; rank > 0 && status.MPI_TAG == TASK; done++) {
    usleep(rank == slow ? 50000 : 100);
    MPI_Sendrecv(NULL, 0, MPI_INT, 0, 0, NULL, 0, MPI_INT, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
  }
  MPI_Reduce(&done, &total, 1, MPI_INT, MPI_MAX, 0, MPI_COMM_WORLD);
}

static void use_files(void) {
  int steps = 0, more = 0;
  FILE *input = fopen("steps.in", "r");
  if (!input || fscanf(input, "%d", &steps) != 1 || scanf("%d", &more) != 1) MPI_Abort(MPI_COMM_WORLD, 3);
  FILE *result = fopen("result.txt", "a");
  fprintf(result, "%d\n", steps + more);
  fclose(result);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  seed = getpid();
  const char *mode = argv[1];
  for (int round = 0; !strcmp(mode, "share") && round < (argc > 3 ? atoi(argv[3]) : 100); round++) gather(round, round * 37 % 100 < atoi(argv[2]));
  if (!strcmp(mode, "phases")) ring(50), race(30), ring(50);
  if (!strcmp(mode, "steady")) ring(20);
  if (!strcmp(mode, "computation")) race(20);
  if (!strcmp(mode, "farm")) farm(atoi(argv[2]));
  if (!strcmp(mode, "file") && rank == 0) use_files();
  for (int round = 0; round < 40; round++) {
    double sum = 0, own = term(round);
    if (!strcmp(mode, "order")) {
      sum = gather(round, 1);
      MPI_Bcast(&sum, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD); /* the sum */
    } else if (!strcmp(mode, "computation") || !strcmp(mode, "reduction")) {
      if (mode[0] == 'c' && rank == 2 && round >= 6) own += getpid();
      MPI_Allreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); /* the reduction */
    }
  }
  MPI_Finalize();
}
