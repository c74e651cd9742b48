/* Harmless habits that look like the cause of a hang, each beside a real fault. It needs 4 ranks.
 * "here: CASE" marks the fault.
 *
 * usage: lookalikes CASE
 */
#include <mpi.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
static int rank, size, x = 1, y;

#define SEND(to, tag) MPI_Send(&x, 1, MPI_INT, to, tag, WORLD)
#define RECEIVE(from, tag) MPI_Recv(&y, 1, MPI_INT, from, tag, WORLD, MPI_STATUS_IGNORE)
#define SUM(in) MPI_Allreduce(in, &y, 1, MPI_INT, MPI_SUM, WORLD)

static void report_to_rank_0(void) {
  for (int from = size - 1; from > 0 && rank == 0; from--) RECEIVE(from, 1);
  if (rank > 0) MPI_Ssend(&x, 1, MPI_INT, 0, 1, WORLD);
}

static void exchange_on_a_line(void) {
  int below = rank > 0 ? rank - 1 : MPI_PROC_NULL, above = rank < size - 1 ? rank + 1 : MPI_PROC_NULL;
  for (int step = 0; step < 10; step++) {
    MPI_Sendrecv(&x, 1, MPI_INT, above, 0, &y, 1, MPI_INT, below, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&x, 1, MPI_INT, below, 0, &y, 1, MPI_INT, above, 0, WORLD, MPI_STATUS_IGNORE);
  }
}

/* No fault: ranks with fewer items join the remaining sums with nothing. */
static void padded(void) {
  int item = 0, nothing = 0;
  for (; item < 10 + 10 * rank; item++) SUM(&x);
  for (; item < 10 * size; item++) SUM(&nothing);
}

static void moving_root(void) {
  for (int step = 0; step < 8; step++) {
    if (rank == step / 2) MPI_Bcast(&x, 1, MPI_INT, step / 2, WORLD);
    else MPI_Bcast(&y, 1, MPI_INT, step / 2, WORLD);
    if (rank == 3 && step == 2) RECEIVE(2, 9); /* here: moving_root */
    report_to_rank_0();
  }
}

static void rare_branch(void) {
  for (int step = 0; step < 10; step++) {
    if (rank == 1 && step == 6) SUM(MPI_IN_PLACE);
    else SUM(&x);
    if (rank == 3 && step == 6) RECEIVE(2, 9); /* here: rare_branch */
    report_to_rank_0();
  }
}

static void edge_and_tag(void) {
  exchange_on_a_line();
  for (int from = 1; from < size && rank == 0; from++) RECEIVE(from, 0);
  if (rank > 0) SEND(0, rank == 2); /* here: edge_and_tag */
}

static void edge_and_receive(void) {
  exchange_on_a_line();
  if (rank == 2) RECEIVE(0, 0); /* here: edge_and_receive */
}

/* The later ranks never get to start their requests. */
static void pipeline(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank < size - 1) MPI_Send_init(&x, 1, MPI_INT, rank + 1, rank == 0 ? 5 : 0, WORLD, &request);
  if (rank > 0) RECEIVE(rank - 1, 0); /* here: pipeline */
  if (rank < size - 1) MPI_Start(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void handled_error(void) {
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  for (int step = 0; step < (rank == 0 ? 15 : 20); step++) {
    if (rank > 0) RECEIVE(rank - 1, 0);
    if (rank < size - 1 && MPI_Send(&x, rank == 1 && step == 0 ? -1 : 1, MPI_INT, rank + 1, 0, WORLD)) /* here: handled_error */
      SEND(rank + 1, 0);
  }
}

/* The library lets this pass too, but rank 3 gets old values from then on. */
static void stale_flag(void) {
  for (int step = 0, done = 0; !done; step++) {
    done = rank == 0 && step == 20;
    if (rank != 3 || step != 5) MPI_Bcast(&done, 1, MPI_INT, 0, WORLD); /* here: stale_flag */
    if (!done) SUM(&x);
  }
}

static void empty_calls(void) {
  for (int step = 0; step < 100; step++) {
    if (rank != 3) MPI_Bcast(&x, 0, MPI_INT, 0, WORLD);
    SUM(&x);
  }
  if (rank == 1) RECEIVE(2, 9); /* here: empty_calls */
}

int main(int argc, char **argv) {
#define CASE(name) {#name, name}
  static const struct {
    const char *name;
    void (*run)(void);
  } cases[] = {CASE(padded),   CASE(moving_root),   CASE(rare_branch), CASE(edge_and_tag), CASE(edge_and_receive),
               CASE(pipeline), CASE(handled_error), CASE(stale_flag),  CASE(empty_calls)};
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    if (!strcmp(argv[1], cases[i].name)) cases[i].run();
  MPI_Barrier(WORLD);
  MPI_Finalize();
}
