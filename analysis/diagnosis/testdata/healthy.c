/* Correct programs that look stuck for longer than a proof of deadlock waits. */
#include "cases.h"

static void dawdle(void) { usleep(3600000); }

/* 0 and 1 would be a cycle, but for the wildcard and the Waitany that 3 can satisfy. */
static void late_sender(void) {
  MPI_Request requests[2];
  if (rank == 0) {
    MPI_Recv(&x, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, IGNORE);
    MPI_Send(&x, 1, MPI_INT, 1, 0, WORLD);
  } else if (rank == 1) {
    MPI_Recv(&x, 1, MPI_INT, 0, 0, WORLD, IGNORE);
    MPI_Recv(&x, 1, MPI_INT, 2, 0, WORLD, IGNORE);
  } else if (rank == 2) {
    MPI_Irecv(&x, 1, MPI_INT, 2, 0, WORLD, &requests[0]);
    MPI_Irecv(&y, 1, MPI_INT, 3, 0, WORLD, &requests[1]);
    MPI_Waitany(2, requests, &(int){0}, IGNORE);
    MPI_Send(&rank, 1, MPI_INT, 2, 0, WORLD);
    MPI_Wait(&requests[0], IGNORE);
    MPI_Send(&x, 1, MPI_INT, 1, 0, WORLD);
  } else {
    dawdle();
    MPI_Send(&x, 1, MPI_INT, 0, 0, WORLD);
    MPI_Send(&x, 1, MPI_INT, 2, 0, WORLD);
  }
}

static void *send_late(void *unused) {
  dawdle();
  MPI_Send(&rank, 1, MPI_INT, rank ^ 1, 0, WORLD);
  return unused;
}

static void late_thread(void) {
  pthread_t sender = start(send_late);
  MPI_Recv(&x, 1, MPI_INT, rank ^ 1, 0, WORLD, IGNORE);
  pthread_join(sender, NULL);
}

static void add_slowly(void *in, void *out, int *count, MPI_Datatype *type) {
  if (rank == 0 && !y++) dawdle();
}

/* All but the root run on into later rounds and into MPI_Finalize. */
static void slow_reduction(void) {
  MPI_Op add;
  MPI_Op_create(add_slowly, 1, &add);
  for (int i = 0; i < 3; i++) MPI_Reduce(&rank, &x, 1, MPI_INT, add, 0, WORLD);
  MPI_Finalize();
  exit(0);
}

/* Rank 0 polls for a while and gives up, while the others wait for it. */
static void gives_up(void) {
  for (int i = 0; rank == 0 && i < 36; i++) usleep(100000), MPI_Iprobe(1, 0, WORLD, &x, IGNORE);
}

/* Exchanges that need no buffering, though a careless check would think so. */
static void safe_exchanges(void) {
  static char room[1000];
  MPI_Request request;
  MPI_Buffer_attach(room, sizeof room);
  MPI_Sendrecv(&x, 1, MPI_INT, (rank + 1) % 4, 0, &y, 1, MPI_INT, (rank + 3) % 4, 0, WORLD, IGNORE);
  MPI_Bsend(&x, 1, MPI_INT, rank ^ 1, 1, WORLD);
  MPI_Recv(&y, 1, MPI_INT, rank ^ 1, 1, WORLD, IGNORE);
  MPI_Irecv(&y, 1, MPI_INT, MPI_ANY_SOURCE, 2, WORLD, &request);
  MPI_Send(&x, 1, MPI_INT, rank ^ 1, 2, WORLD);
  MPI_Wait(&request, IGNORE);
  MPI_Isend(&x, 1, MPI_INT, rank ^ 1, 3, WORLD, &request);
  MPI_Request_free(&request);
  MPI_Recv(&y, 1, MPI_INT, rank ^ 1, 3, WORLD, IGNORE);
  /* With buffering, 2's message may overtake 1's; without, the wildcard takes 1's first. */
  if (rank == 0) usleep(100000), MPI_Recv(&y, 1, MPI_INT, MPI_ANY_SOURCE, 4, WORLD, IGNORE), MPI_Recv(&y, 1, MPI_INT, MPI_ANY_SOURCE, 4, WORLD, IGNORE);
  if (rank == 2) MPI_Send(&x, 1, MPI_INT, 0, 4, WORLD), MPI_Send(&x, 1, MPI_INT, 1, 5, WORLD);
  if (rank == 1) MPI_Recv(&y, 1, MPI_INT, 2, 5, WORLD, IGNORE), MPI_Send(&x, 1, MPI_INT, 0, 4, WORLD);
  MPI_Gather(rank ? (void *)&x : MPI_IN_PLACE, rank ? 1 : 0, MPI_INT, big, rank ? 0 : 1, MPI_INT, 0, WORLD);
  MPI_Buffer_detach(&(void *){0}, &y);
}

int main(int argc, char **argv) {
  return run_case(argc, argv, (struct named_case[]){
    CASE(late_sender), CASE(late_thread), CASE(slow_reduction), CASE(gives_up), CASE(safe_exchanges), {0}});
}
