/* Programs with a race that they almost never lose, and some that only look so. Each needs 4 ranks.
 *
 * usage: races NAME [NUMBER]
 */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DATA = 1, NEXT, REPLY, AWHILE = 30000 };
static int rank, size, number;
static MPI_Comm comm;

static void send(int value, int to, int tag) { MPI_Send(&value, 1, MPI_INT, to, tag, comm); }

static int receive(int from, int tag) {
  int value;
  MPI_Recv(&value, 1, MPI_INT, from, tag, comm, MPI_STATUS_IGNORE); /* here: helper */
  return value;
}

/* Hoefler's sparse exchange, to the next rank. It returns how many messages came. */
static int exchange(int tag) {
  MPI_Request sent, barrier = MPI_REQUEST_NULL;
  MPI_Status status;
  int count = 0, entered = 0, found, done = 0;
  MPI_Issend(&rank, 1, MPI_INT, (rank + 1) % size, tag, comm, &sent);
  while (!done) {
    MPI_Iprobe(MPI_ANY_SOURCE, tag, comm, &found, &status); /* here: sparse */
    if (found) receive(status.MPI_SOURCE, tag), count++;
    if (entered) MPI_Test(&barrier, &done, MPI_STATUS_IGNORE);
    else if (MPI_Test(&sent, &entered, MPI_STATUS_IGNORE), entered) MPI_Ibarrier(comm, &barrier);
  }
  return count;
}

/* The same with a receive that is posted ahead, and cancelled at the end. */
static int exchange_posted(int tag) {
  MPI_Request sent, inbox, barrier = MPI_REQUEST_NULL;
  MPI_Status status;
  int count = 0, entered = 0, found, done = 0, value;
  MPI_Issend(&rank, 1, MPI_INT, (rank + 1) % size, tag, comm, &sent);
  for (found = 1; found;) {
    MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, tag, comm, &inbox); /* here: cancelled */
    for (found = 0; !done && (MPI_Test(&inbox, &found, MPI_STATUS_IGNORE), !found);) {
      if (entered) MPI_Test(&barrier, &done, MPI_STATUS_IGNORE);
      else if (MPI_Test(&sent, &entered, MPI_STATUS_IGNORE), entered) MPI_Ibarrier(comm, &barrier);
    }
    count += found;
  }
  MPI_Cancel(&inbox);
  MPI_Wait(&inbox, &status);
  MPI_Test_cancelled(&status, &found);
  return count + !found;
}

/* Each message of the second exchange gets a reply. */
static void two_exchanges(int (*run)(int), int second_tag) {
  run(DATA);
  usleep(10 * AWHILE);
  if (run(second_tag)) send(0, (rank + size - 1) % size, REPLY);
  receive((rank + 1) % size, REPLY);
}

static void sparse(void) { two_exchanges(exchange, DATA); }
static void sparse_mended(void) { two_exchanges(exchange, NEXT); }
static void cancelled(void) { two_exchanges(exchange_posted, DATA); }

/* Rank 0 takes one message of any tag for each other rank, and then one of the next phase. */
static void any_tag(void) {
  MPI_Status status;
  MPI_Message message;
  int value;
  if (rank > 0) {
    usleep(rank == size - 1 ? number : 0);
    send(rank, 0, DATA);
    usleep(10 * AWHILE);
    send(rank, 0, NEXT); /* here: next phase */
    return;
  }
  for (int i = 1; i < size; i++) {
    MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &message, &status); /* here: any_tag */
    MPI_Mrecv(&value, 1, MPI_INT, &message, &status);
  }
  for (int i = 1; i < size; i++) receive(i, NEXT);
}

static void farm(int tasks) {
  MPI_Status status;
  int value;
  for (int task = 0; rank == 0 && task < tasks + size - 1; task++) {
    MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, DATA, comm, &status); /* here: farm */
    send(task < tasks, status.MPI_SOURCE, REPLY);
  }
  for (int more = 1; rank > 0 && more; more = receive(0, REPLY)) send(0, 0, DATA);
}

/* Rank 1 takes for granted that rank 2 is quicker than rank 3. */
static void quicker(int late) {
  if (rank == 2) send(2, 1, NEXT);
  if (rank == 3) usleep(late), send(3, 1, NEXT);
  if (rank == 1) receive(MPI_ANY_SOURCE, NEXT), receive(3, NEXT);
}

static void needle(void) {
  farm(5000);
  MPI_Barrier(comm);
  quicker(10 * AWHILE);
  MPI_Barrier(comm);
  farm(5000);
}

/* The match that matters is in a request that the program never sees complete. */
static void waitall(void) {
  MPI_Request requests[2];
  int values[2];
  if (rank == 2) send(2, 1, DATA);
  if (rank == 3) usleep(10 * AWHILE), send(3, 1, DATA);
  if (rank != 1) return;
  MPI_Irecv(&values[0], 1, MPI_INT, MPI_ANY_SOURCE, DATA, comm, &requests[0]); /* here: waitall */
  MPI_Irecv(&values[1], 1, MPI_INT, 3, DATA, comm, &requests[1]);
  MPI_Waitall(2, requests, (MPI_Status[2]){0});
}

/* All messages are of one kind, and the result depends on the order of one pair. */
static void result(void) {
  int first = 0;
  for (int round = 0; round < 8; round++) {
    if (rank == 3) usleep(round == 5 ? 10 * AWHILE : 0);
    if (rank >= 2) send(rank, 0, DATA);
    for (int i = 0; rank == 0 && i < 2; i++) {
      int value = receive(MPI_ANY_SOURCE, DATA);
      if (round == 5 && i == 0) first = value;
    }
    MPI_Barrier(comm);
  }
  if (rank > 0) return;
  FILE *file = fopen("result.txt", "w");
  if (!file) MPI_Abort(comm, 3);
  fprintf(file, "first %d\n", first), fclose(file);
  printf("first %d\n", first);
}

/* The receive is as large as the probed message, and may get the other. */
static void unpinned(void) {
  MPI_Status status;
  int values[2] = {0}, count;
  if (rank == 3) usleep(10 * AWHILE);
  if (rank >= 2) MPI_Send(values, rank - 1, MPI_INT, 0, DATA, comm);
  for (int i = 0; rank == 0 && i < 2; i++) {
    MPI_Probe(MPI_ANY_SOURCE, DATA, comm, &status); /* here: probed */
    MPI_Get_count(&status, MPI_INT, &count);
    MPI_Recv(values, count, MPI_INT, MPI_ANY_SOURCE, DATA, comm, &status); /* here: unpinned */
  }
}

/* Rank 3's message is meant for the second receive, and too large for the first. */
static void too_large(void) {
  MPI_Request request;
  int values[2] = {0};
  if (rank == 3) usleep(10 * AWHILE);
  if (rank >= 2) MPI_Send(values, rank - 1, MPI_INT, 0, DATA, comm);
  if (rank > 0) return;
  MPI_Irecv(values, 1, MPI_INT, MPI_ANY_SOURCE, DATA, comm, &request); /* here: too_large */
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Recv(values, 2, MPI_INT, MPI_ANY_SOURCE, DATA, comm, MPI_STATUS_IGNORE);
}

/* Correct. Only a library that buffered 4 MiB would let the first receive take rank 3's message. */
static void unbuffered(void) {
  enum { LARGE = 1 << 20 };
  static int data[LARGE];
  if (rank == 2) MPI_Send(data, LARGE, MPI_INT, 0, DATA, comm), send(0, 3, NEXT);
  if (rank == 3) receive(2, NEXT), MPI_Send(data, 1, MPI_INT, 0, DATA, comm);
  for (int i = 0; rank == 0 && i < 2; i++) MPI_Recv(data, LARGE, MPI_INT, MPI_ANY_SOURCE, DATA, comm, MPI_STATUS_IGNORE);
}

/* Ranks 0 and 1 each take messages of ranks 2 and 3 in any order, and neither depends on the other. */
static void apart(void) {
  enum { EACH = 20 };
  char senders[2 * EACH + 1] = "";
  for (int i = 0; rank >= 2 && i < 2 * EACH; i++) usleep(getpid() * (i + 1) % 7 * 200), send(rank, i % 2, DATA);
  for (int i = 0; rank < 2 && i < 2 * EACH; i++) senders[i] = '0' + receive(MPI_ANY_SOURCE, DATA);
  if (rank < 2) printf("rank %d: %s\n", rank, senders);
}

static void beside(void *(*other)(void *), void (*own)(void)) {
  pthread_t thread;
  pthread_create(&thread, NULL, other, NULL);
  own();
  pthread_join(thread, NULL);
}

static void *farm_in_thread(void *unused) { return farm(30), unused; }

static void late_third(void) { quicker(10 * AWHILE); }

/* Each thread has tags of its own. The order in which they call MPI differs from run to run. */
static void threads_apart(void) { beside(farm_in_thread, late_third); }

static _Atomic int listening;

static void *listen_once(void *unused) {
  int value;
  listening = 1;
  if (rank == 1) MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE); /* here: threads_compete */
  return unused;
}

static void talk(void) {
  while (!listening) usleep(100);
  if (rank == 1) usleep(5 * AWHILE), receive(3, NEXT);
  if (rank == 2) send(2, 1, DATA);
  if (rank == 3) usleep(10 * AWHILE), send(3, 1, NEXT);
}

/* Rank 1's second thread listens for rank 2, and may take the message of rank 3 that the first waits for. */
static void threads_compete(void) { beside(listen_once, talk); }

static _Atomic int listener_done, main_done;

static int main_goes_first(void) { return !access("main_first", F_OK); }

static void *listen_in_order(void *unused) {
  int value;
  while (main_goes_first() && !main_done) usleep(1000);
  MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE); /* here: threads_ordered listener */
  puts("listened");
  fflush(stdout);
  listener_done = 1;
  return unused;
}

static void receive_in_order(void) {
  int value;
  while (!main_goes_first() && !listener_done) usleep(1000);
  MPI_Recv(&value, 1, MPI_INT, 3, NEXT, comm, MPI_STATUS_IGNORE); /* here: threads_ordered main */
  main_done = 1;
}

/* Like threads_compete, in an order that files decide and MPI does not see.
 * Rank 3 sends once "go" exists. Rank 1's listener receives before its main thread, unless "main_first" exists. */
static void threads_ordered(void) {
  if (rank == 1) beside(listen_in_order, receive_in_order);
  if (rank == 2) send(2, 1, DATA);
  while (rank == 3 && access("go", F_OK)) usleep(1000);
  if (rank == 3) send(3, 1, NEXT);
}

static void *take_one(void *unused) { return receive(MPI_ANY_SOURCE, DATA), unused; }

static void nothing(void) {}

/* Correct. Rank 1's two threads each take a message, one after the other. */
static void threads_in_turn(void) {
  if (rank == 1) beside(take_one, nothing), take_one(NULL);
  if (rank >= 2) send(rank, 1, DATA);
}

/* In the last round, the persistent request may take the message that is meant for the receive after it. */
static void persistent(void) {
  MPI_Request request;
  int value;
  MPI_Recv_init(&value, 1, MPI_INT, MPI_ANY_SOURCE, DATA, comm, &request);
  for (int round = 0; round < 3; round++, MPI_Barrier(comm)) {
    if (rank == 2) send(2, 1, DATA);
    if (rank == 3 && round == 2) usleep(10 * AWHILE), send(3, 1, DATA);
    if (rank == 1) MPI_Start(&request), MPI_Wait(&request, MPI_STATUS_IGNORE); /* here: persistent */
    if (rank == 1 && round == 2) receive(3, DATA);
  }
  MPI_Request_free(&request);
}

int main(int argc, char **argv) {
#define STORY(name) {#name, name}
  static const struct {
    const char *name;
    void (*run)(void);
  } stories[] = {STORY(sparse),  STORY(sparse_mended), STORY(cancelled), STORY(any_tag),    STORY(needle),
                 STORY(waitall), STORY(result),        STORY(unpinned),  STORY(unbuffered), STORY(apart),
                 STORY(too_large), STORY(persistent), STORY(threads_apart), STORY(threads_compete),
                 STORY(threads_ordered), STORY(threads_in_turn)};
  int provided;
  MPI_Init_thread(&argc, &argv, strstr(argv[1], "threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  number = argc > 2 ? atoi(argv[2]) : 0;
  /* In reverse, so that a rank there is not the world's. */
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comm);
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  for (size_t i = 0; i < sizeof stories / sizeof *stories; i++)
    if (!strcmp(argv[1], stories[i].name)) stories[i].run();
  MPI_Finalize();
  return 0;
}
