/* What the test programs share. Each runs the case that its argument names, on 4 ranks, and then a barrier. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
#define CASE(name) {#name, name}

struct named_case {
  const char *name;
  void (*run)(void);
};

static int rank, x, y;
static char big[1 << 20], other_big[1 << 20];

/* Numbers its ranks backwards, so that none has its world rank by accident. */
static MPI_Comm split(int colour) {
  MPI_Comm part;
  MPI_Comm_split(WORLD, colour, -rank, &part);
  return part;
}

static MPI_Win new_window(void) {
  MPI_Win window;
  int *memory;
  MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &memory, &window);
  return window;
}

static pthread_t start(void *(*run)(void *)) {
  pthread_t thread;
  pthread_create(&thread, NULL, run, NULL);
  return thread;
}

static int run_case(int argc, char **argv, const struct named_case *cases) {
  int level;
  MPI_Init_thread(&argc, &argv, strstr(argv[1], "thread") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
  MPI_Comm_rank(WORLD, &rank);
  while (cases->name && strcmp(cases->name, argv[1])) cases++;
  if (!cases->name) MPI_Abort(WORLD, 99);
  cases->run();
  MPI_Barrier(WORLD);
  MPI_Finalize();
  return 0;
}
