/* Calls that strain the table of shapes and the time stamps.
 *
 * usage: shapes CASE, on 1 rank
 *   varied   sizes and tags that never repeat, between calls that do
 *   pause    calls too fast to time, with one long pause before the call with tag 1
 *   branches a recursion that takes a new path each time
 *   leaked   sends that complete at once and are never waited for
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
enum { VARIED = 30000, FAST = 2000000, LEAKED = 50000 };
static char out[1000], in[1000];

static void varied(void) {
  long sum = 0;
  for (int i = 0; i < VARIED; i++) {
    MPI_Status status;
    MPI_Request request;
    MPI_Irecv(in, sizeof in, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_SELF, &request);
    MPI_Send(out, i % 1000, MPI_CHAR, 0, i, MPI_COMM_SELF);
    MPI_Wait(&request, &status);
    sum += status.MPI_TAG;
  }
  printf("result %ld\n", sum);
}

static void fast_with_pause(void) {
  for (int i = 0; i < FAST; i++) {
    MPI_Send(out, 1, MPI_CHAR, MPI_PROC_NULL, 0, WORLD);
    if (i == FAST - 1000) usleep(1500000);
    MPI_Send(out, 1, MPI_CHAR, MPI_PROC_NULL, 1, WORLD);
  }
}

static void leaked(void) {
  MPI_Request lost;
  for (int i = 0; i < LEAKED; i++) MPI_Isend(out, 1, MPI_CHAR, MPI_PROC_NULL, 0, WORLD, &lost);
  puts("result done");
}

#define BRANCH(n) \
  static __attribute__((noinline)) void branch##n(int depth) { descend(depth - 1); out[n]++; }
static inline __attribute__((always_inline)) void descend(int depth);
BRANCH(0) BRANCH(1) BRANCH(2) BRANCH(3) BRANCH(4) BRANCH(5) BRANCH(6) BRANCH(7)
BRANCH(8) BRANCH(9) BRANCH(10) BRANCH(11) BRANCH(12) BRANCH(13) BRANCH(14) BRANCH(15)

static inline __attribute__((always_inline)) void descend(int depth) {
  static void (*const branches[])(int) = {branch0, branch1, branch2,  branch3,  branch4,  branch5,  branch6,  branch7,
                                          branch8, branch9, branch10, branch11, branch12, branch13, branch14, branch15};
  if (depth > 0) branches[rand() % 16](depth);
  else MPI_Send(out, 0, MPI_CHAR, MPI_PROC_NULL, 0, WORLD);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  if (!strcmp(argv[1], "varied")) varied();
  if (!strcmp(argv[1], "pause")) fast_with_pause();
  if (!strcmp(argv[1], "leaked")) leaked();
  for (int i = 0; i < 80000 && !strcmp(argv[1], "branches"); i++) descend(16);
  return MPI_Finalize();
}
