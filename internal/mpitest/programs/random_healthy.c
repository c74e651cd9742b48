/* A different healthy job for each seed, full of what looks like a deadlock while a rank is held up.
 * It prints "ready", and runs until the file "stop" exists. Then it prints "done", or with a second
 * argument "deadlock" and hangs. SIGUSR2 keeps a rank in its handler for STALL seconds.
 *
 * usage: random_healthy SEED [deadlock]
 */
#include "random_rounds.h"

#include <signal.h>
#include <time.h>

enum { STALL = 4, EAGER = 3000 };

static void stall(void) {
  for (struct timespec left = {STALL, 0}; nanosleep(&left, &left);) {}
}

static void on_signal(int number) { stall(); }

/* The test makes the file, and the first callback to see it stalls. */
static void stall_if_asked(void) {
  if (!unlink("stall")) stall();
}

static void give(int to, int tag) { MPI_Send(out, EAGER, MPI_BYTE, to, tag, WORLD); }
static void take(int from, int tag) { MPI_Recv(in, EAGER, MPI_BYTE, from, tag, WORLD, MPI_STATUS_IGNORE); }

static void send_before_receiving(void) {
  for (int i = 0; i < 20; i++) give((rank + 1) % size, 1000), take((rank + size - 1) % size, 1000);
}

static void receive_in_reverse(void) {
  for (int i = 0; i < 20; i++) {
    if (rank == 0) give(1, 1001), give(1, 1002), take(1, 1003);
    if (rank == 1) take(0, 1002), take(0, 1001), give(0, 1003);
  }
}

static void slow_sum(void *from, void *to, int *count, MPI_Datatype *type) { stall_if_asked(); }

static void reduce_slowly(void) {
  MPI_Op sum;
  MPI_Op_create(slow_sum, 1, &sum);
  MPI_Allreduce(MPI_IN_PLACE, in, 1, MPI_INT, sum, WORLD);
  MPI_Op_free(&sum);
}

static void on_error(MPI_Comm *comm, int *error, ...) { stall_if_asked(); }

static void fail_and_retry(void) {
  if (draw(&plan, size) == rank) MPI_Bcast(in, -1, MPI_INT, 0, WORLD);
  MPI_Bcast(in, 1, MPI_INT, 0, WORLD);
}

static int send_at_last(MPI_Comm comm, int key, void *value, void *extra) {
  stall_if_asked();
  give(1, 1004);
  return MPI_SUCCESS;
}

static void send_from_destructor(void) {
  int key;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, send_at_last, &key, NULL);
  if (rank == 0) MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  if (rank == 1) take(0, 1004);
}

int main(int argc, char **argv) {
  static void (*const hazards[])(void) = {send_before_receiving, receive_in_reverse, reduce_slowly, fail_and_retry};
  MPI_Errhandler handler;
  MPI_Init(&argc, &argv);
  signal(SIGUSR2, on_signal);
  set_up(atoi(argv[1]));
  MPI_Comm_create_errhandler(on_error, &handler);
  MPI_Comm_set_errhandler(WORLD, handler);
  /* Most of a job's time goes to one hazard, so that a disturbance is likely to meet it. */
  void (*favourite)(void) = hazards[draw(&plan, 4)];
  MPI_Barrier(WORLD);
  if (rank == 0) puts("ready"), fflush(stdout);
  for (int round = 0, stop = 0; !stop; round++) {
    if (draw(&plan, 50) == 0) play_round(round % 1000);
    if (draw(&plan, 4) == 0) hazards[draw(&plan, 4)]();
    favourite();
    stop = !access("stop", F_OK);
    MPI_Bcast(&stop, 1, MPI_INT, 0, WORLD);
  }
  if (argc > 2) {
    if (rank == 0) puts("deadlock"), fflush(stdout);
    take((rank + 1) % size, 1005);
  }
  send_from_destructor();
  MPI_Finalize();
  if (rank == 0) puts("done");
  return 0;
}
