/* Failures for `unhang why`, one per argument, on 4 ranks. A comment "here: NAME" marks the line that it must name. */
#include <assert.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
static int rank, size, x, y;

/* The next message fills the gap, so the job stops only at its end. */
static void pipeline(void) {
  for (int step = 0; step < 50; step++) {
    if (rank == 0) {
      MPI_Send(&x, 1, MPI_INT, 1, 0, WORLD);
    } else if (rank == 1) {
      MPI_Recv(&x, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
      if (step == 20 + y) continue; /* here: pipeline */
      MPI_Send(&x, 1, MPI_INT, 2, 0, WORLD);
    } else if (rank == 2) {
      MPI_Recv(&x, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
    }
  }
}

/* Its wildcards race, and it hangs in any order. */
static void farm(void) {
  for (int task = 0; task < 10; task++) {
    if (rank == 0) {
      for (int i = 1; i < size; i++) MPI_Send(&task, 1, MPI_INT, i, 0, WORLD);
      for (int i = 1; i < size; i++) MPI_Recv(&x, 1, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, MPI_STATUS_IGNORE);
    } else {
      MPI_Recv(&x, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
      if (x == 6 && rank == 2) continue; /* here: farm */
      MPI_Send(&x, 1, MPI_INT, 0, 1, WORLD);
    }
  }
}

/* The branch only follows from which message came first. */
static void first_come(void) {
  MPI_Status status;
  if (rank == 1) usleep(300000);
  if (rank == 1 || rank == 2) MPI_Send(&x, 1, MPI_INT, 0, 0, WORLD);
  if (rank == 0) {
    MPI_Recv(&x, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &status); /* here: first_come */
    MPI_Recv(&x, 1, MPI_INT, 3 - status.MPI_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    if (status.MPI_SOURCE == 2) return;
  }
  MPI_Allreduce(&x, &y, 1, MPI_INT, MPI_SUM, WORLD);
}

/* The branch lies several messages before the collective that differs. */
static void far_ahead(void) {
  for (int step = 0; step < 10; step++) {
    MPI_Allreduce(&x, &y, 1, MPI_INT, MPI_SUM, WORLD);
    if (rank == 2 && step == 4) { /* here: far_ahead */
      for (int i = 0; i < 3; i++) MPI_Sendrecv_replace(&x, 1, MPI_INT, rank, 0, rank, 0, WORLD, MPI_STATUS_IGNORE);
      MPI_Bcast(&x, 1, MPI_INT, 0, WORLD);
    }
  }
}

/* By its calls, this looks like a loop that is left one round early. */
static void skipped_round(void) {
  for (int step = 0; step < 500; step++) {
    if (step == 300 + y && rank == 1) continue; /* here: skipped_round */
    MPI_Allreduce(&x, &y, 1, MPI_INT, MPI_SUM, WORLD);
  }
}

static void skipped_send(void) {
  for (int step = 0; step < 30 && rank == 0; step++) {
    if (step != 10 + y) /* here: skipped_send */
      MPI_Send(&x, 1, MPI_INT, 1, 0, WORLD);
    printf("step %d\n", step);
  }
  for (int step = 0; step < 30 && rank == 1; step++) MPI_Recv(&x, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

static void uneven_loop(void) {
  int steps = 20 + (rank == 3);
  for (int step = 0; step < steps; step++) { /* here: uneven_loop */
    if (step % 3 == 1) continue;
    MPI_Allreduce(&x, &y, 1, MPI_INT, MPI_SUM, WORLD);
  }
}

static void gives_up(void) {
  for (int step = 0; step < 10; step++) {
    MPI_Allreduce(&x, &y, 1, MPI_INT, MPI_SUM, WORLD);
    if (step * rank == 9 && rank == 3) /* here: gives_up */
      MPI_Abort(WORLD, 3);
  }
}

static void asserts(void) {
  for (int step = 0; step < 10; step++) {
    MPI_Allreduce(&x, &y, 1, MPI_INT, MPI_SUM, WORLD);
    assert(step + rank + y < 8); /* here: asserts */
  }
}

static void wrong_tag(void) {
  if (rank == 0) MPI_Send(&x, 1, MPI_INT, 1, 1, WORLD);
  if (rank == 1) MPI_Recv(&x, 1, MPI_INT, 0, 2, WORLD, MPI_STATUS_IGNORE); /* here: wrong_tag */
}

/* The NaN first travels in a message, and its receiver is the first to put one into the sum. */
static void nan_in_halo(void) {
  double out = 1, in, total;
  for (int round = 1;; round++) {
    out = rank == 3 && round == 4 ? NAN : out / 2;
    MPI_Sendrecv(&out, 1, MPI_DOUBLE, (rank + 1) % size, 0, &in, 1, MPI_DOUBLE, (rank + size - 1) % size, 0, WORLD, MPI_STATUS_IGNORE); /* here: nan_in_halo */
    out = in;
    usleep(1000);
    MPI_Allreduce(&in, &total, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    if (total < 1e-9) break;
  }
}

static void writes(void) {
  FILE *result = rank == 0 ? fopen("result.txt", "w") : NULL;
  if (result) fprintf(result, "written by %d\n", getpid()), fclose(result);
  printf("the job's own output\n");
  fflush(stdout);
  far_ahead();
}

/* Only another order of messages gets to the file. */
static void writes_last(void) {
  first_come();
  MPI_Barrier(WORLD);
  MPI_Barrier(WORLD);
  FILE *result = rank == 0 ? fopen("result.txt", "w") : NULL;
  if (result) fclose(result);
}

/* It takes another way once the file is there. */
static void unrepeatable(void) {
  if (access("changed", F_OK) == 0) MPI_Barrier(WORLD);
  far_ahead();
}

static void slow(void) {
  if (access("changed", F_OK) == 0) pause();
  far_ahead();
}

int main(int argc, char **argv) {
#define CASE(name) {#name, name}
  static const struct {
    const char *name;
    void (*run)(void);
  } cases[] = {CASE(pipeline), CASE(farm), CASE(first_come), CASE(far_ahead), CASE(skipped_round), CASE(skipped_send), CASE(uneven_loop),
               CASE(gives_up), CASE(asserts), CASE(wrong_tag), CASE(nan_in_halo), CASE(writes), CASE(writes_last), CASE(unrepeatable), CASE(slow)};
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    if (argc > 1 && !strcmp(argv[1], cases[i].name)) cases[i].run();
  MPI_Barrier(WORLD);
  MPI_Finalize();
  return 0;
}
