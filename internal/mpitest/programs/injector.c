/* A PMPI library that injects one fault into an unmodified program, just before an MPI call.
 *
 * FAULT="KIND RANK CALL SIZE" strikes at that rank's CALL-th call, and writes the call's module and
 * address to the file fault.log. Each rank that finalizes appends its number of calls to calls.log.
 *
 *   cpu     a triply nested loop of SIZE turns each way
 *   memory  fills a buffer of SIZE MiB at random places
 *   stall   sleeps for SIZE milliseconds
 *   hang    sleeps for ever
 *   slow    computes for SIZE microseconds, then and at each later call from the same place
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static char kind[16];
static long calls, faulty_call = -1, size;
static int rank;
static void *slow_place;

static void loop_nest(void) {
  volatile double sum = 0;
  for (long i = 0; i < size; i++)
    for (long j = 0; j < size; j++)
      for (long k = 0; k < size; k++) sum += i ^ j ^ k;
}

static void fill_memory(void) {
  size_t bytes = (size_t)size << 20;
  volatile char *buffer = malloc(bytes);
  uint64_t state = 1;
  for (size_t i = 0; buffer && i < bytes / 32; i++) buffer[((state = state * 6364136223846793005ULL + 1) >> 24) % bytes] = 1;
  free((void *)buffer);
}

static long processor_microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void compute(void) {
  for (long end = processor_microseconds() + size; processor_microseconds() < end;)
    for (volatile int i = 0; i < 20000; i++) {}
}

static void log_place(void *caller) {
  Dl_info info;
  struct link_map *module;
  FILE *log = fopen("fault.log", "w");
  dladdr1(caller, &info, (void **)&module, RTLD_DL_LINKMAP);
  fprintf(log, "%s %lu\n", info.dli_fname, (uintptr_t)caller - module->l_addr);
  fclose(log);
}

__attribute__((noinline)) static void before_call(void *caller) {
  if (!calls++) {
    int faulty_rank;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (!getenv("FAULT") || sscanf(getenv("FAULT"), "%15s %d %ld %ld", kind, &faulty_rank, &faulty_call, &size) != 4 || faulty_rank != rank) faulty_call = -1;
  }
  if (caller == slow_place) compute();
  if (calls != faulty_call) return;
  log_place(caller);
  if (!strcmp(kind, "cpu")) loop_nest();
  if (!strcmp(kind, "memory")) fill_memory();
  if (!strcmp(kind, "stall")) usleep(size * 1000);
  if (!strcmp(kind, "slow")) slow_place = caller;
  while (!strcmp(kind, "hang")) pause();
}

#define WRAP(name, parameters, arguments) \
  int MPI_##name parameters { return before_call(__builtin_return_address(0)), PMPI_##name arguments; }

WRAP(Send, (const void *a, int b, MPI_Datatype c, int d, int e, MPI_Comm f), (a, b, c, d, e, f))
WRAP(Recv, (void *a, int b, MPI_Datatype c, int d, int e, MPI_Comm f, MPI_Status *g), (a, b, c, d, e, f, g))
WRAP(Isend, (const void *a, int b, MPI_Datatype c, int d, int e, MPI_Comm f, MPI_Request *g), (a, b, c, d, e, f, g))
WRAP(Irecv, (void *a, int b, MPI_Datatype c, int d, int e, MPI_Comm f, MPI_Request *g), (a, b, c, d, e, f, g))
WRAP(Sendrecv, (const void *a, int b, MPI_Datatype c, int d, int e, void *f, int g, MPI_Datatype h, int i, int j, MPI_Comm k, MPI_Status *l),
     (a, b, c, d, e, f, g, h, i, j, k, l))
WRAP(Wait, (MPI_Request * a, MPI_Status *b), (a, b))
WRAP(Waitall, (int a, MPI_Request b[], MPI_Status c[]), (a, b, c))
WRAP(Barrier, (MPI_Comm a), (a))
WRAP(Bcast, (void *a, int b, MPI_Datatype c, int d, MPI_Comm e), (a, b, c, d, e))
WRAP(Reduce, (const void *a, void *b, int c, MPI_Datatype d, MPI_Op e, int f, MPI_Comm g), (a, b, c, d, e, f, g))
WRAP(Allreduce, (const void *a, void *b, int c, MPI_Datatype d, MPI_Op e, MPI_Comm f), (a, b, c, d, e, f))
WRAP(Alltoall, (const void *a, int b, MPI_Datatype c, void *d, int e, MPI_Datatype f, MPI_Comm g), (a, b, c, d, e, f, g))

int MPI_Finalize(void) {
  FILE *log = fopen("calls.log", "a");
  fprintf(log, "%d %ld\n", rank, calls);
  fclose(log);
  return PMPI_Finalize();
}
