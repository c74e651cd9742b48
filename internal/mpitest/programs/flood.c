/* All other ranks send small messages to rank 0 as fast as they can, and it takes them from any source.
 * It checks every message, and prints a hash of their order.
 *
 * usage: flood MESSAGES SEND RECEIVE [OPTION...]
 *   SEND     send, isend, persistent, sendrecv
 *   RECEIVE  recv, irecv, persistent, sendrecv, probe, iprobe, mprobe, improbe, mixed for each in turn,
 *            waitany, which keeps one persistent receive for each sender, or waitall, which posts thousands at once
 *   posted   the senders start once waitall has posted its first receives
 *   anytag   the tags vary, and rank 0 takes any
 *   tags     the tags vary, and rank 0 asks for each in turn; MESSAGES must be a multiple of 3
 *   comms    each sender uses one of two communicators, and rank 0 polls both
 *   stored   rank 0 starts to receive once all is sent
 *   turns    the senders go one after another: upwards, or with "down" downwards
 *   threads  two threads of rank 0 receive, one on each communicator
 *   gaps     rank 0 receives into a datatype with gaps, which the message does not fill
 *   bottom   rank 0 receives at MPI_BOTTOM, into a datatype that has the buffer's address
 *   short    some receives have too little room
 *   ssend    rank 1 ends with a synchronous send that nobody receives, so the job hangs
 *   issend   the same, but that send is nonblocking and lies among the last of its messages
 *   leftover rank 0 leaves half of the messages unreceived
 */
#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TAG = 5, TAGS = 3, WORDS = 3, ROOM = 8, WINDOW = 64, UNTOUCHED = -1 };
enum { RECV, IRECV, PERSISTENT, SENDRECV, PROBE, IPROBE, MPROBE, IMPROBE, MIXED, WAITANY, WAITALL };
static const char *const receives[] = {"recv", "irecv", "persistent", "sendrecv", "probe", "iprobe", "mprobe", "improbe", "mixed", "waitany", "waitall"};

static int rank, size, messages, receiving;
static bool any_tag, each_tag, two_comms, threads, gaps, bottom, too_short, issend, posted;
static MPI_Comm comms[2];
static MPI_Datatype pair_with_gap;
static int (*received)[TAGS]; /* from each sender; by tag only if they are asked for by tag */
static MPI_Request never_received = MPI_REQUEST_NULL;

static bool has_option(char **argv, const char *name) {
  for (argv += 4; *argv; argv++)
    if (!strcmp(*argv, name)) return true;
  return false;
}

static void check(bool holds, const char *what) {
  if (holds) return;
  printf("wrong %s\n", what);
  fflush(stdout);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static int tag_of(int number) { return any_tag || each_tag ? number % TAGS : TAG; }
static int comm_of(int sender) { return (two_comms || threads) && sender > 1; }

static void send_all(const char *how) {
  MPI_Comm comm = comms[comm_of(rank)];
  MPI_Request requests[WINDOW];
  int out[WINDOW][WORDS];
  bool persistent = !strcmp(how, "persistent");
  for (int i = 0; i < WINDOW; i++) requests[i] = MPI_REQUEST_NULL;
  for (int number = 0; number < messages; number++) {
    int slot = number % (WINDOW - 1); /* a multiple of TAGS, so that a slot keeps its tag */
    if (!slot) MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
    if (issend && rank == 1 && number == messages - 10) MPI_Issend(NULL, 0, MPI_INT, 0, TAG + 1, comm, &never_received);
    int *words = out[slot];
    words[0] = rank;
    words[1] = number;
    words[2] = rank ^ number;
    int tag = tag_of(number);
    if (persistent && number == slot) MPI_Send_init(words, WORDS, MPI_INT, 0, tag, comm, &requests[slot]);
    if (persistent) MPI_Start(&requests[slot]);
    else if (!strcmp(how, "isend")) MPI_Isend(words, WORDS, MPI_INT, 0, tag, comm, &requests[slot]);
    else if (!strcmp(how, "sendrecv")) MPI_Sendrecv(words, WORDS, MPI_INT, 0, tag, NULL, 0, MPI_INT, MPI_PROC_NULL, 0, comm, MPI_STATUS_IGNORE);
    else MPI_Send(words, WORDS, MPI_INT, 0, tag, comm);
  }
  MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
  for (int i = 0; i < WINDOW; i++)
    if (requests[i] != MPI_REQUEST_NULL) MPI_Request_free(&requests[i]);
}

/* The turn is passed by making a directory, so that the MPI calls are the same in either direction. */
static void send_in_turn(const char *how, int job, bool downwards) {
  int turn = downwards ? size - rank : rank;
  char own[40], next[40];
  sprintf(own, "turn.%d.%d", job, turn);
  sprintf(next, "turn.%d.%d", job, turn + 1);
  while (turn > 1 && rmdir(own)) usleep(1000);
  send_all(how);
  if (turn < size - 1) mkdir(next, 0700);
}

static int receive(int how, int *in, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm, MPI_Status *status) {
  int found = 0;
  MPI_Request request;
  MPI_Message message;
  switch (how) {
  case RECV:
    return MPI_Recv(in, count, type, source, tag, comm, status);
  case IRECV:
    MPI_Irecv(in, count, type, source, tag, comm, &request);
    return MPI_Wait(&request, status);
  case PERSISTENT:
    MPI_Recv_init(in, count, type, source, tag, comm, &request);
    MPI_Start(&request);
    int error = MPI_Wait(&request, status);
    MPI_Request_free(&request);
    return error;
  case SENDRECV:
    return MPI_Sendrecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, in, count, type, source, tag, comm, status);
  case MPROBE:
    MPI_Mprobe(source, tag, comm, &message, status);
    return MPI_Mrecv(in, count, type, &message, status);
  case IMPROBE:
    while (!found) MPI_Improbe(source, tag, comm, &found, &message, status);
    MPI_Imrecv(in, count, type, &message, &request);
    return MPI_Wait(&request, status);
  case PROBE:
    MPI_Probe(source, tag, comm, status);
    break;
  case IPROBE:
    while (!found) MPI_Iprobe(source, tag, comm, &found, status);
  }
  return MPI_Recv(in, count, type, status->MPI_SOURCE, status->MPI_TAG, comm, status);
}

static int receive_at_bottom(int how, int *in, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm, MPI_Status *status) {
  MPI_Aint address;
  MPI_Datatype placed;
  MPI_Get_address(in, &address);
  MPI_Type_create_hindexed(1, (int[]){1}, &address, type, &placed);
  MPI_Type_commit(&placed);
  int error = receive(how, MPI_BOTTOM, count, placed, source, tag, comm, status);
  MPI_Type_free(&placed);
  return error;
}

/* Returns the sender. */
static int receive_and_check(int turn, int source, MPI_Comm comm) {
  int in[ROOM];
  for (int i = 0; i < ROOM; i++) in[i] = UNTOUCHED;
  int how = receiving == MIXED ? turn % MIXED : receiving;
  bool truncates = too_short && turn % 1001 == 1000;
  MPI_Status status;
  int tag = any_tag ? MPI_ANY_TAG : tag_of(turn);
  int error = (bottom ? receive_at_bottom : receive)(how, in, truncates ? 1 : gaps ? 2 : ROOM, gaps && !truncates ? pair_with_gap : MPI_INT, source, tag, comm, &status);
  int class, words;
  MPI_Error_class(error, &class);
  check(class == (truncates ? MPI_ERR_TRUNCATE : MPI_SUCCESS), "error");
  int sender = status.MPI_SOURCE;
  check(sender > 0 && sender < size, "source");
  int number = each_tag ? TAGS * received[sender][tag]++ + tag : received[sender][0]++;
  if (truncates) return sender;
  MPI_Get_count(&status, MPI_INT, &words);
  check(words == WORDS && status.MPI_TAG == tag_of(number), "status");
  int dense[ROOM] = {sender, number, sender ^ number, UNTOUCHED, UNTOUCHED, UNTOUCHED, UNTOUCHED, UNTOUCHED};
  int spread[ROOM] = {sender, UNTOUCHED, number, sender ^ number, UNTOUCHED, UNTOUCHED, UNTOUCHED, UNTOUCHED};
  check(!memcmp(in, gaps ? spread : dense, sizeof in), "contents");
  return sender;
}

struct share {
  int comm, count;
  unsigned order;
};

static void *receive_share(void *argument) {
  struct share *share = argument;
  for (int turn = 0; turn < share->count; turn++) {
    int source = MPI_ANY_SOURCE;
    for (int found = !two_comms; !found;) {
      MPI_Status status;
      share->comm = !share->comm;
      MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comms[share->comm], &found, &status);
      if (found) source = status.MPI_SOURCE;
    }
    share->order = share->order * 31 + receive_and_check(turn, source, comms[share->comm]);
  }
  return NULL;
}

static unsigned receive_by_waitany(int count) {
  MPI_Request requests[size];
  int in[size][WORDS];
  unsigned order = 0;
  requests[0] = MPI_REQUEST_NULL;
  for (int sender = 1; sender < size; sender++) MPI_Recv_init(in[sender], WORDS, MPI_INT, sender, TAG, comms[0], &requests[sender]);
  MPI_Startall(size - 1, requests + 1);
  for (int turn = 0; turn < count; turn++) {
    int sender;
    MPI_Status status;
    MPI_Waitany(size, requests, &sender, &status);
    check(status.MPI_SOURCE == sender && in[sender][0] == sender && in[sender][1] == received[sender][0]++, "contents");
    if (received[sender][0] < messages) MPI_Start(&requests[sender]);
    else MPI_Request_free(&requests[sender]);
    order = order * 31 + sender;
  }
  return order;
}

static unsigned receive_by_waitall(int count) {
  enum { AT_ONCE = 30000 };
  static MPI_Request requests[AT_ONCE];
  static int in[AT_ONCE][WORDS];
  unsigned order = 0;
  for (int done = 0; done < count; done += AT_ONCE) {
    int batch = count - done < AT_ONCE ? count - done : AT_ONCE;
    for (int i = 0; i < batch; i++) MPI_Irecv(in[i], WORDS, MPI_INT, MPI_ANY_SOURCE, TAG, comms[0], &requests[i]);
    if (posted && !done) MPI_Barrier(MPI_COMM_WORLD);
    MPI_Waitall(batch, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < batch; i++) {
      check(in[i][1] == received[in[i][0]][0]++, "contents");
      order = order * 31 + in[i][0];
    }
  }
  return order;
}

static void receive_all(int count) {
  struct share own = {.count = threads ? messages : count};
  struct share other = {.comm = 1, .count = count - own.count};
  pthread_t thread;
  received = calloc(size, sizeof *received);
  if (threads) pthread_create(&thread, NULL, receive_share, &other);
  if (receiving == WAITANY) own.order = receive_by_waitany(count);
  else if (receiving == WAITALL) own.order = receive_by_waitall(count);
  else receive_share(&own);
  if (threads) pthread_join(thread, NULL);
  printf("result %d in order %08x\n", count, own.order ^ other.order);
  fflush(stdout);
  free(received);
}

int main(int argc, char **argv) {
  messages = atoi(argv[1]);
  while (strcmp(argv[3], receives[receiving])) receiving++;
  any_tag = has_option(argv, "anytag");
  each_tag = has_option(argv, "tags");
  posted = has_option(argv, "posted");
  issend = has_option(argv, "issend");
  two_comms = has_option(argv, "comms");
  threads = has_option(argv, "threads");
  gaps = has_option(argv, "gaps");
  bottom = has_option(argv, "bottom");
  too_short = has_option(argv, "short");
  bool takes_turns = has_option(argv, "turns");
  bool stored = has_option(argv, "stored");

  int provided;
  MPI_Init_thread(&argc, &argv, threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (too_short) MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  for (int i = 0; i < 2; i++) MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
  MPI_Type_vector(2, 1, 2, MPI_INT, &pair_with_gap);
  MPI_Type_commit(&pair_with_gap);

  int job = getpid();
  MPI_Bcast(&job, 1, MPI_INT, 0, MPI_COMM_WORLD);

  if (rank && posted) MPI_Barrier(MPI_COMM_WORLD);
  if (rank && takes_turns) send_in_turn(argv[2], job, has_option(argv, "down"));
  else if (rank) send_all(argv[2]);
  if (stored) MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1 && has_option(argv, "ssend")) MPI_Ssend(NULL, 0, MPI_INT, 0, TAG + 1, comms[0]);
  if (issend) MPI_Wait(&never_received, MPI_STATUS_IGNORE);
  if (!rank) receive_all(messages * (size - 1) / (has_option(argv, "leftover") ? 2 : 1));

  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Type_free(&pair_with_gap);
  for (int i = 0; i < 2; i++) MPI_Comm_free(&comms[i]);
  MPI_Finalize();
  return 0;
}
