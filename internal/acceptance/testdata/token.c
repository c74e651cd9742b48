/* One token wanders among the ranks of a communicator that numbers them backwards.
 * Its senders look random, yet every message arrives in Lamport order.
 *
 * usage: token HOPS [thread]      With "thread", a second thread does the work of world rank 1.
 */
#include <mpi.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { TOKEN, STOP, NEVER_RECEIVED };
static MPI_Comm backwards;
static int rank, size, hops;

static void *play(void *unused) {
  struct { uint64_t random, hops; } token = {1, 0};
  for (int holding = rank == 0;; holding = 0) {
    MPI_Status status;
    if (!holding) MPI_Recv(&token, 2, MPI_UINT64_T, MPI_ANY_SOURCE, MPI_ANY_TAG, backwards, &status);
    if (!holding && status.MPI_TAG == STOP) return unused;
    if (++token.hops > hops) break;
    token.random = token.random * 6364136223846793005ULL + 1442695040888963407ULL + (holding ? 0 : status.MPI_SOURCE);
    MPI_Send(&token, 2, MPI_UINT64_T, (rank + 1 + (token.random >> 33) % (size - 1)) % size, TOKEN, backwards);
  }
  printf("result %016llx\n", (unsigned long long)token.random);
  for (int other = 0; other < size; other++)
    if (other != rank) MPI_Send(&token, 2, MPI_UINT64_T, other, STOP, backwards);
  return unused;
}

int main(int argc, char **argv) {
  int provided, world;
  pthread_t thread;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
  hops = atoi(argv[1]);
  MPI_Comm_rank(MPI_COMM_WORLD, &world);
  MPI_Comm_split(MPI_COMM_WORLD, 0, -world, &backwards);
  MPI_Comm_rank(backwards, &rank);
  MPI_Comm_size(backwards, &size);
  if (world == 1) MPI_Send(NULL, 0, MPI_INT, 0, NEVER_RECEIVED, MPI_COMM_WORLD);
  if (argc > 2 && world == 1) pthread_create(&thread, NULL, play, NULL), pthread_join(thread, NULL);
  else play(NULL);
  MPI_Finalize();
  return 0;
}
