/* Healthy jobs that could be taken for ones that only look alive. Each runs for `seconds`, and prints "done".
 *
 * usage: alive CASE seconds
 */
#include <math.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
static int rank;
static double end;

/* All ranks get the same answer. */
static bool goes_on(void) {
  usleep(20000);
  double left = end - MPI_Wtime();
  MPI_Allreduce(MPI_IN_PLACE, &left, 1, MPI_DOUBLE, MPI_MIN, WORLD);
  return left > 0;
}

static void main_loop(void) {
  while (goes_on()) continue;
}

/* Its last solve is many times as long as the others. */
static void solver(void) {
  for (int step = 0, going = 1; going; step++) {
    int iterations = step < 4 ? 3 + 5 * step : 1000;
    while (iterations-- && going) going = goes_on();
    MPI_Barrier(WORLD);
  }
}

/* Only its output shows that it advances. */
static void settles(void) {
  for (int step = 0; goes_on(); step++) {
    if (step < 20) MPI_Barrier(WORLD);
    if (rank == 0 && step % 5 == 0) printf("step %d\n", step), fflush(stdout);
  }
}

/* One of its sums is NaN for a while, and then a number again. */
static void recovers(void) {
  for (int step = 0; goes_on(); step++) {
    double mean = step < 150 ? NAN : 1;
    MPI_Allreduce(MPI_IN_PLACE, &mean, 1, MPI_DOUBLE, MPI_SUM, WORLD);
  }
}

/* Each rank works alone, and checks whether another has found the answer. */
static void search(void) {
  for (int found = 0, tried = 0; !found && MPI_Wtime() < end; tried++) {
    usleep(100000);
    MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &found, MPI_STATUS_IGNORE);
    printf("tried %d\n", tried), fflush(stdout);
  }
}

/* The manager polls and prints, while its worker has one long task. */
static void manager(void) {
  int result = 0;
  if (rank > 0) {
    while (MPI_Wtime() < end) usleep(100000);
    MPI_Send(&result, 1, MPI_INT, 0, 0, WORLD);
    return;
  }
  MPI_Request request;
  MPI_Irecv(&result, 1, MPI_INT, 1, 0, WORLD, &request);
  for (int done = 0; !done; MPI_Test(&request, &done, MPI_STATUS_IGNORE)) usleep(100000), putchar('.'), fflush(stdout);
}

int main(int argc, char **argv) {
  static const struct { const char *name; void (*run)(void); } cases[] = {
      {"main_loop", main_loop}, {"solver", solver}, {"settles", settles}, {"recovers", recovers}, {"search", search}, {"manager", manager}};
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  end = MPI_Wtime() + atoi(argv[2]);
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    if (!strcmp(argv[1], cases[i].name)) cases[i].run();
  MPI_Finalize();
  if (rank == 0) puts("done");
  return 0;
}
