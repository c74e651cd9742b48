/* Faults, one per argument. A comment "here: NAME" marks each line that the first finding must name. */
#include "cases.h"

static void sub_cycle(void) {
  MPI_Comm odd = split(rank % 2);
  if (rank % 2) MPI_Ssend(&x, 1, MPI_INT, rank == 1 ? 0 : 1, 0, odd); /* here: sub_cycle */
}

static void sub_skipped(void) {
  MPI_Comm half = split(rank % 2);
  for (int step = 0; step < 5; step++)
    if (rank != 2 || step < 4) MPI_Allreduce(&x, &y, 1, MPI_INT, MPI_SUM, half); /* here: sub_skipped */
}

static void inter_tag(void) {
  MPI_Comm inter;
  MPI_Intercomm_create(split(rank / 2), 0, WORLD, rank < 2 ? 3 : 1, 0, &inter);
  if (rank == 0) MPI_Send(&x, 1, MPI_INT, 0, 5, inter);                      /* here: inter_tag */
  if (rank == 3) MPI_Recv(&x, 1, MPI_INT, MPI_ANY_SOURCE, 6, inter, IGNORE); /* here: inter_tag */
}

static void halo(void) {
  MPI_Request requests[4];
  int left = (rank + 3) % 4, right = (rank + 1) % 4;
  MPI_Irecv(&x, 1, MPI_INT, left, 1, WORLD, &requests[0]); /* here: halo */
  MPI_Irecv(&y, 1, MPI_INT, right, 2, WORLD, &requests[1]);
  MPI_Isend(&rank, 1, MPI_INT, right, rank == 2 ? 2 : 1, WORLD, &requests[2]); /* here: halo */
  MPI_Isend(&rank, 1, MPI_INT, left, 2, WORLD, &requests[3]);
  MPI_Waitall(4, requests, (MPI_Status[4]){0}); /* here: halo */
}

static void waitany(void) {
  MPI_Request requests[2];
  if (rank > 2) return;
  MPI_Irecv(&x, 1, MPI_INT, (rank + 1) % 3, 0, WORLD, &requests[0]);
  MPI_Irecv(&y, 1, MPI_INT, (rank + 2) % 3, 0, WORLD, &requests[1]);
  MPI_Waitany(2, requests, &(int){0}, IGNORE); /* here: waitany */
}

static void wrong_way(void) {
  MPI_Sendrecv(&x, 1, MPI_INT, (rank + 1) % 4, 0, &y, 1, MPI_INT, (rank + 1) % 4, 0, WORLD, IGNORE); /* here: wrong_way */
}

static void probe_comm(void) {
  MPI_Comm copy;
  MPI_Comm_dup(WORLD, &copy);
  if (rank == 1) MPI_Send(&x, 1, MPI_INT, 2, 0, copy); /* here: probe_comm */
  if (rank == 2) MPI_Probe(1, 0, WORLD, IGNORE);       /* here: probe_comm */
}

static void taken_earlier(void) {
  MPI_Request first;
  if (rank == 0) MPI_Send(&x, 1, MPI_INT, 1, 0, WORLD);
  if (rank != 1) return;
  MPI_Irecv(&x, 1, MPI_INT, 0, 0, WORLD, &first);
  MPI_Recv(&y, 1, MPI_INT, 0, 0, WORLD, IGNORE); /* here: taken_earlier */
}

static void poll_cycle(void) {
  for (int found = rank > 1; !found; usleep(1000)) MPI_Iprobe(1 - rank, 0, WORLD, &found, IGNORE); /* here: poll_cycle */
}

static void wrong_root(void) {
  MPI_Bcast(big, sizeof big, MPI_BYTE, rank == 2 ? 1 : 0, WORLD); /* here: wrong_root */
}

static void wrong_size(void) {
  MPI_Allreduce(big, other_big, rank == 1 ? 1 : 100000, MPI_INT, MPI_SUM, WORLD); /* here: wrong_size */
}

static void wrong_comm(void) {
  MPI_Comm copy;
  MPI_Comm_dup(WORLD, &copy);
  MPI_Allreduce(&x, &y, 1, MPI_INT, MPI_SUM, rank == 1 ? copy : WORLD); /* here: wrong_comm */
}

static void held_lock(void) {
  MPI_Win window = new_window();
  if (rank == 2) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window); /* here: held_lock */
  MPI_Barrier(WORLD);
  if (rank == 1) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window); /* here: held_lock */
}

static void skipped_fence(void) {
  MPI_Win window = new_window();
  MPI_Win_fence(0, window);
  if (rank != 1) MPI_Win_fence(0, window); /* here: skipped_fence */
}

static void own_mutex(void) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&mutex);
  if (rank == 1) pthread_mutex_lock(&mutex); /* here: own_mutex */
}

static void chain_to_reader(void) {
  int ends[2];
  if (rank == 3 && !pipe(ends)) x = read(ends[0], &y, 1);   /* here: chain_to_reader */
  if (rank < 3) MPI_Recv(&x, 1, MPI_INT, rank + 1, 0, WORLD, IGNORE);
}

static void stopped(void) {
  if (rank == 2) raise(SIGSTOP); /* here: stopped */
}

static void *listen_for_ever(void *unused) {
  MPI_Recv(&(int){0}, 1, MPI_INT, MPI_ANY_SOURCE, 9, WORLD, IGNORE);
  return unused;
}

static void thread_listens(void) {
  start(listen_for_ever);
  if (rank < 2) MPI_Recv(&x, 1, MPI_INT, 1 - rank, 0, WORLD, IGNORE); /* here: thread_listens */
}

static void *spin(void *unused) {
  for (volatile int on = 1; on;) continue; /* here: thread_spins */
  return unused;
}

static void thread_spins(void) {
  if (rank == 3) pthread_join(start(spin), NULL);
}

static void early_exit(void) {
  if (rank == 2) fputs("cannot open mesh.dat\n", stderr), exit(3); /* here: early_exit */
}

static void aborts(void) {
  if (rank == 3) MPI_Abort(WORLD, 7); /* here: aborts */
}

static void killed(void) {
  MPI_Barrier(WORLD); /* here: killed */
  if (rank == 1) usleep(100000), raise(SIGKILL);
}

static void truncated(void) {
  if (rank == 0) MPI_Send(big, 100, MPI_BYTE, 2, 0, WORLD);        /* here: truncated */
  if (rank == 2) MPI_Recv(big, 10, MPI_BYTE, 0, 0, WORLD, IGNORE); /* here: truncated */
}

static void bad_rank(void) {
  if (rank == 1) MPI_Send(&x, 1, MPI_INT, 4, 0, WORLD); /* here: bad_rank */
}

static void buffered(void) {
  if (rank < 2) return;
  MPI_Send(&x, 1, MPI_INT, 5 - rank, 0, WORLD); /* here: buffered */
  MPI_Recv(&y, 1, MPI_INT, 5 - rank, 0, WORLD, IGNORE);
}

static void unreceived(void) {
  if (rank == 1) MPI_Send(&x, 1, MPI_INT, 3, 4, WORLD); /* here: unreceived */
}

int main(int argc, char **argv) {
  return run_case(argc, argv, (struct named_case[]){
    CASE(sub_cycle), CASE(sub_skipped), CASE(inter_tag), CASE(halo), CASE(waitany), CASE(wrong_way), CASE(probe_comm),
    CASE(taken_earlier), CASE(poll_cycle), CASE(wrong_root), CASE(wrong_size), CASE(wrong_comm), CASE(held_lock),
    CASE(skipped_fence), CASE(own_mutex), CASE(chain_to_reader), CASE(stopped), CASE(thread_listens), CASE(thread_spins),
    CASE(early_exit), CASE(aborts), CASE(killed), CASE(truncated), CASE(bad_rank), CASE(buffered), CASE(unreceived), {0}});
}
