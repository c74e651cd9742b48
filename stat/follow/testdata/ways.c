/* In each function, rank 1 goes another way than rank 0. A comment names the deciding line, what rank 1 did there, and values. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void meet(int), meet_often(int), call_back(void (*)(int), int);
#define meet() meet(__LINE__) /* or an optimiser would make one call of several */
#define APART __attribute__((noinline))
#define CHECK(error) do { if (error) return; } while (0)
volatile long sink;
int me;

APART void skips(int rank) {
  for (int step = 0; step < 5 + sink; step++) {
    meet();
    if (rank == 0) fputs("", stderr), getpid();
    for (int i = 0; i < 3 + 2 * rank; i++) getpid();
    if (!(rank == 1 && step == 2)) meet(); /* here: skips skipped rank=1,0 step=2 */
    meet();
  }
}

APART void adds(int rank) {
  meet();
  if (rank == 1) getpid();
  if (rank == 1) { /* here: adds added rank=1,0 */
    getppid();
    meet();
  }
  meet();
}

APART double residual(int rank, int round) { return 8.0 / (1 + rank) / (round + 1) + sink; }

APART void leaves(int rank) {
  for (int step = 0; step < 2; step++) {
    for (int round = 0; round < 9; round++) {
      meet();
      double local = residual(rank, round);
      if (rank == 0 && round % 2 == 0) getpid();
      if (local < 1.5) break; /* here: leaves left-loop local=1.3333333333333333,2.6666666666666665 */
    }
    meet();
  }
}

APART void stays(int rank) {
  int blocks = 3 + rank + sink;
  for (int i = 0; i < blocks; i++) /* here: stays stayed-in-loop i=3 blocks=4,3 */
    meet();
  meet();
}

APART void repeats(int rank) {
  int round = 0;
  do {
    meet();
    round++;
  } while (residual(rank, round) > 1.5); /* here: repeats left-loop residual(rank,round)=1.3333333333333333,2.6666666666666665 */
  meet();
}

APART void exchange(int count) {
  if (count == 0) /* here: returns returned count=0,1 */
    return;
  getpid();
  meet();
}

APART void returns(int rank) {
  meet();
  exchange(1 - rank);
  meet();
}

APART void chooses(int rank) {
  meet();
  switch (rank + 2 + sink) { /* here: chooses other-way */
  case 0: getpid(); break;
  case 1: getppid(); break;
  case 2: meet(); getuid(); break;
  case 3: getgid(); meet(); break;
  case 4: geteuid(); break;
  case 5: getegid(); break;
  }
  meet();
}

APART void nests(int rank) {
  for (int step = 0; step < 4; step++) {
    meet();
    if (rank + sink == 1) { /* here: nests left-loop rank=1,0 */
      getpid();
      if (residual(rank, step) < 2) break;
    }
  }
  meet();
}

APART void spreads(int rank) {
  meet();
  if (sink > 3 || /* here: spreads added */
      (residual(rank, 0) < 5 &&
       sink == 0))
    meet();
  meet();
}

APART void hides(int rank) {
  meet();
  CHECK(rank); /* here: hides skipped rank=1,0 */
  getpid();
  meet();
}

APART void spins(int rank) {
  meet();
  long fault = rank ? 20000000 : -1;
  for (long i = 0; i < 30000000; i++) {
    if (i % 3 == 0) sink = 0;
    if (i + sink == fault) return; /* here: spins returned i=20000000 */
  }
  meet();
}

APART void finds(int rank) {
  meet();
  for (long i = 0; i < 30000000; i++)
    if (i + sink == (rank ? 20000000 : -1)) meet(); /* here: finds added i=20000000 */
  meet();
}

APART void fails(int rank) {
  meet();
  for (long i = 0; i < 30000000; i++) {
    if (i + sink == (rank ? 20000000 : -1)) /* here: fails exited */
      exit(1);
  }
  meet();
}

APART void compares(int rank) {
  meet();
  if (sink == 0 && residual(rank, 0) + 1 > 6.5) /* here: compares skipped residual(rank,0)+1=5,9 */
    meet();
  meet();
}

APART void die(const char *why) {
  fputs(why, stderr);
  exit(1);
}

APART void verify(int size) {
  if (size < 0) die(""); /* here: exits exited size=-1,0 */
}

APART void exits(int rank) {
  meet();
  verify(-rank);
  meet();
}

APART void sleeps(int rank) {
  meet();
  if (rank == 1) /* here: sleeps other-way */
    sleep(1000);
  meet();
}

APART void loops(int rank) {
  meet();
  while (8.0 / (1 + sink) > 0.1 - rank) { /* here: loops stayed-in-loop */
    for (int i = 0; i < 5; i++) getpid();
    sink++;
  }
  meet();
}

APART void monitor(int rank) {
  if (rank == 0) meet_often(1); /* here: is_called_back skipped */
  getpid();
}

APART void is_called_back(int rank) {
  meet();
  call_back(monitor, rank);
  meet();
}

APART void unswitches(int rank) {
  for (int step = 0; step < 5; step++) {
    meet();
    if (rank == 1) meet(); /* here: unswitches added */
    meet();
  }
}

APART void unrolls(int rank) {
  for (int side = 0; side < 3; side++) {
    meet();
    if (residual(rank, side) > 2) meet(); /* here: unrolls skipped */
  }
}

APART void merges(int rank) {
  for (int step = 0; step < 9; step++) {
    meet();
    double local = residual(rank, step);
    int other = sink;
    if (other == 7) break;
    if (local < 1.5) break; /* here: merges left-loop */
    if (other + step == 100) break;
  }
  meet();
}

static inline int converged(double local) {
  if (local < 1.5) return 1;
  return 0;
}

APART void asks(int rank) {
  for (int step = 0; step < 9; step++) {
    meet();
    if (converged(residual(rank, step))) break; /* here: asks left-loop */
  }
  meet();
}

APART void continues(int rank) {
  for (me = 0; me < 4; me++) {
    meet();
    if (me == 1 && rank == 1) continue; /* here: continues skipped me=1 */
    if (rank == 1) getpid();
    meet();
  }
}

APART void finish(int count) {
  if (count > 0) meet_often(1); /* here: ends_in_jump skipped */
}

APART void ends_in_jump(int rank) {
  void (*volatile method)(int) = finish;
  meet();
  method(1 - rank);
  meet();
}

APART void jumps(int rank) {
  char *buffer = malloc(8);
  meet();
  if (!buffer) goto out;
  if (rank == 0) getpid();
  if (residual(rank, 0) < 5) goto out; /* here: jumps skipped */
  meet();
out:
  getppid();
  free(buffer);
  meet();
}

APART void descend(int level, int rank) {
  meet();
  if (level < 3 - rank) descend(level + 1, rank); /* here: recurses skipped level=2 */
  meet();
}

APART void recurses(int rank) { descend(0, rank); }

APART int assemble(int rank) {
  if (residual(rank, 0) < 5) return -1; /* here: propagates returned */
  meet();
  return 0;
}

APART void propagates(int rank) {
  meet();
  int error = assemble(rank);
  if (error) getpid();
  CHECK(error);
  meet();
}

APART void steers(int rank) {
  enum { ASSEMBLE, SOLVE, REFINE, DONE } state = ASSEMBLE;
  for (;;) {
    meet();
    state = state == SOLVE && rank == 1 ? DONE : state + 1 + sink;
    getpid();
    switch (state) { /* here: steers other-way */
    case ASSEMBLE:
    case SOLVE:
      continue;
    case REFINE:
      meet();
      break;
    case DONE:
      meet();
      return;
    }
  }
}

APART int agree(void) { return meet(), sink; }

APART void shortcuts(int rank) {
  meet();
  int failed = residual(rank, 0) < 5 || agree(); /* here: shortcuts skipped */
  if (failed) getpid();
  meet();
}

static void is_large(int rank) {
  if (rank + sink == 1) return; /* here: splits returned|skipped */
  for (int i = 0; i < 3; i++) fprintf(stderr, "%.0s%.0s", getenv("PATH"), getenv("PATH")), getpid(), getppid(), getuid(), getgid();
  meet();
  for (int i = 0; i < 3; i++) fprintf(stderr, "%.0s%.0s", getenv("PATH"), getenv("PATH")), getpid(), getppid(), getuid(), getgid();
}

APART void splits(int rank) {
  meet();
  is_large(rank);
  meet();
  is_large(rank + 1);
  is_large(rank + 2);
}

APART void counts(int rank) { /* here: counts in-library */
  meet_often(3 - rank);
  if (sink == 0) meet();
}

APART void points(int rank) { /* here: points no-branch */
  static void (*const ways[])(int) = {hides, adds};
  meet();
  if (rank == 1) getpid();
  ways[rank](0);
  getpid();
}

#define WAY(name) {#name, name}
static const struct {
  const char *name;
  void (*run)(int);
} ways[] = {WAY(skips), WAY(adds), WAY(leaves), WAY(stays), WAY(repeats), WAY(returns), WAY(chooses), WAY(nests), WAY(spreads), WAY(hides), WAY(spins), WAY(exits), WAY(finds), WAY(fails), WAY(compares),
            WAY(sleeps), WAY(loops), WAY(is_called_back), WAY(unswitches), WAY(unrolls), WAY(merges), WAY(asks), WAY(continues), WAY(ends_in_jump), WAY(jumps), WAY(recurses),
            WAY(propagates), WAY(steers), WAY(shortcuts), WAY(splits), WAY(counts), WAY(points)};

int main(int argc, char **argv) {
  int way = 0;
  while (strcmp(ways[way].name, argv[1])) way++;
  ways[way].run(atoi(argv[2]));
  meet();
  return 0;
}
