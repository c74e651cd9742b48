/* Things that long jobs do without end. Plain ranks stay the same size in every case.
 *
 * usage: growth CASE COUNT [hang], on 2 ranks
 *   requests   sends that are never waited for
 *   comms      communicators, each freed
 *   files      temporary files in the current directory, each removed
 *   threads    short threads that each make one call
 *   tags       exchanges whose tag and room never repeat
 *   clock      readings of the clock
 *   burst      receives that are all pending at once, and then complete
 *
 * Each rank then prints its peak memory. With "hang", both wait for a message that never comes.
 */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
static int rank, count, out, in;

static void request(int i) {
  MPI_Request lost;
  MPI_Isend(&out, 1, MPI_INT, rank, i % 2, WORLD, &lost);
  MPI_Recv(&in, 1, MPI_INT, rank, i % 2, WORLD, MPI_STATUS_IGNORE);
}

static void comm(int i) {
  MPI_Comm copy;
  MPI_Comm_dup(MPI_COMM_SELF, &copy);
  if (i % 2) MPI_Barrier(copy);
  MPI_Comm_free(&copy);
}

static void file(int i) {
  char name[40];
  sprintf(name, "scratch.%d.%d", rank, i);
  fclose(fopen(name, "w"));
  unlink(name);
}

/* With itself, so that a busy machine does not make one rank wait for the other. */
static void exchange(int i) {
  static char room[1 << 22];
  MPI_Sendrecv(&out, 1, MPI_BYTE, rank, i, room, 1 + i % sizeof room, MPI_BYTE, MPI_ANY_SOURCE, i, WORLD, MPI_STATUS_IGNORE);
}

static void *exchange_once(void *unused) {
  exchange(0);
  return unused;
}

static void thread(int i) {
  pthread_t worker;
  pthread_create(&worker, NULL, exchange_once, &i);
  pthread_join(worker, NULL);
}

static void burst(int i) {
  static MPI_Request *requests;
  static int *values;
  if (i == 0) {
    requests = calloc(count, sizeof *requests);
    values = calloc(count, sizeof *values);
  }
  MPI_Irecv(&values[i], 1, MPI_INT, rank, 0, WORLD, &requests[i]);
  if (i < count - 1) return;
  for (int k = 0; k < count; k++) {
    MPI_Send(&out, 1, MPI_INT, rank, 0, WORLD);
    MPI_Wait(&requests[k], MPI_STATUS_IGNORE);
  }
}

static void reading(int i) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  out += now.tv_nsec + i;
}

static void print_peak(void) {
  char line[200];
  FILE *status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status))
    if (!strncmp(line, "VmHWM:", 6)) printf("peak %ld KiB\n", atol(line + 6));
  fclose(status);
  fflush(stdout);
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*once)(int);
  } cases[] = {{"requests", request}, {"comms", comm}, {"files", file}, {"threads", thread}, {"tags", exchange}, {"burst", burst},
               {"clock", reading}};
  int level;
  MPI_Init_thread(&argc, &argv, strcmp(argv[1], "threads") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(WORLD, &rank);
  count = atoi(argv[2]);
  for (size_t c = 0; c < sizeof cases / sizeof *cases; c++)
    for (int i = 0; i < count && !strcmp(argv[1], cases[c].name); i++) cases[c].once(i);
  print_peak();
  if (argc > 3) {
    MPI_Comm last;
    MPI_Comm_dup(WORLD, &last);
    MPI_Recv(&in, 1, MPI_INT, 1 - rank, 0, last, MPI_STATUS_IGNORE); /* stuck */
  }
  return MPI_Finalize();
}
