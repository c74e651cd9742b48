/* Rounds of valid communication, different for each seed. All ranks draw the same
 * plan: in each round a communicator, messages on both sides of the eager limit,
 * and ways to send, receive and complete them. */
#include "observe.h"

enum { MOST = 64, COMMS = 6, LARGEST = 40000 };
enum receiving { BLOCKING, EXCHANGE, PROBE, IPROBE, MPROBE, IMPROBE, POSTED, PERSISTENT, CANCELLING, WAYS_TO_RECEIVE };
enum completing { WAIT, TEST, WAITANY, TESTANY, WAITSOME, TESTSOME, WAITALL, TESTALL, GET_STATUS, WAYS_TO_COMPLETE };

static uint64_t plan, own_plan;
static int in[MOST][LARGEST], out[MOST][LARGEST];
static MPI_Comm comms[COMMS];

/* Receives come first in requests, then sends and collectives, then a null. */
static void complete(int count, int receives, MPI_Request *requests) {
  enum completing way = draw(&own_plan, WAYS_TO_COMPLETE);
  MPI_Status statuses[3 * MOST];
  int at[3 * MOST], ignore = draw(&own_plan, 4) == 0;
  MPI_Status *one = ignore ? MPI_STATUS_IGNORE : statuses, *all = ignore ? MPI_STATUSES_IGNORE : statuses;
  requests[count] = MPI_REQUEST_NULL;
  for (int left = count, got, flag; left > 0; left -= got) {
    got = 1;
    for (int i = 0; i < count; i++) at[i] = way == WAITALL || way == TESTALL ? i : left - 1;
    if (way == WAIT) MPI_Wait(&requests[at[0]], one);
    if (way == TEST) MPI_Test(&requests[at[0]], &got, one);
    if (way == WAITANY) MPI_Waitany(count + 1, requests, at, one);
    if (way == TESTANY) MPI_Testany(count + 1, requests, at, &got, one);
    if (way == WAITSOME) MPI_Waitsome(count + 1, requests, &got, at, all);
    if (way == TESTSOME) MPI_Testsome(count + 1, requests, &got, at, all);
    if (way == WAITALL) MPI_Waitall(count + 1, requests, all), got = count;
    if (way == TESTALL) MPI_Testall(count + 1, requests, &flag, all), got = flag ? count : 0;
    if (way == GET_STATUS) MPI_Request_get_status(requests[at[0]], &got, one);
    if (way == GET_STATUS && got) MPI_Wait(&requests[at[0]], one);
    mix(got);
    for (int i = 0; i < got; i++) {
      mix(at[i]);
      if (at[i] < receives) mix(in[at[i]][0]);
      if (at[i] < receives && !ignore) saw(&statuses[i]);
    }
    if (!got) usleep(20);
  }
}

static void receive_now(enum receiving way, int source, int tag, MPI_Comm comm) {
  MPI_Status status;
  MPI_Message message;
  int found = 0;
  if (way == PROBE) MPI_Probe(source, tag, comm, &status);
  if (way == MPROBE) MPI_Mprobe(source, tag, comm, &message, &status);
  for (; way == IPROBE && !found; usleep(20)) MPI_Iprobe(source, tag, comm, &found, &status), mix(found);
  for (; way == IMPROBE && !found; usleep(20)) MPI_Improbe(source, tag, comm, &found, &message, &status), mix(found);
  if (way == PROBE || way == IPROBE) saw(&status), source = status.MPI_SOURCE, tag = status.MPI_TAG;
  if (way == MPROBE) {
    MPI_Mrecv(in, LARGEST, MPI_INT, &message, &status);
  } else if (way == IMPROBE) {
    MPI_Request request;
    MPI_Imrecv(in, LARGEST, MPI_INT, &message, &request);
    MPI_Wait(&request, &status);
  } else if (way == EXCHANGE) {
    MPI_Sendrecv(&found, 1, MPI_INT, MPI_PROC_NULL, 0, in, LARGEST, MPI_INT, source, tag, comm, &status);
  } else {
    MPI_Recv(in, LARGEST, MPI_INT, source, tag, comm, &status);
  }
  saw(&status), mix(in[0][0]);
}

static void play_round(int round) {
  static const int sizes[] = {1, 3, 200, 1500, LARGEST};
  MPI_Comm comm = comms[draw(&plan, COMMS)];
  int any_source = draw(&plan, 4), any_tag = draw(&plan, 2), messages = 1 + draw(&plan, 20), collective = draw(&plan, 3) == 0;
  int inter, own, local, remote, sends = 0, receives = 0, sources[MOST], sum = 0;
  MPI_Request sending[MOST], requests[3 * MOST], persistent[MOST];
  MPI_Comm_test_inter(comm, &inter), MPI_Comm_rank(comm, &own), MPI_Comm_size(comm, &local);
  remote = local;
  if (inter) MPI_Comm_remote_size(comm, &remote);

  for (int i = 0; i < messages; i++) {
    int from = draw(&plan, 1000), to = draw(&plan, 1000), words = sizes[draw(&plan, 5)], mode = draw(&plan, 3), tag = any_tag ? i : round;
    if (to % local == own) sources[receives++] = any_source ? MPI_ANY_SOURCE : from % remote;
    if (from % local != own) continue;
    jitter();
    out[sends][0] = 1000 * rank + i;
    (mode ? MPI_Isend : MPI_Issend)(out[sends], words, MPI_INT, to % remote, tag, comm, &sending[sends]);
    sends++;
  }

  int tag = any_tag ? MPI_ANY_TAG : round, posted = 0;
  enum receiving way = draw(&own_plan, WAYS_TO_RECEIVE);
  for (int i = 0; i < receives; i++) {
    if (way < POSTED) {
      receive_now(draw(&own_plan, POSTED), sources[i], tag, comm);
      continue;
    }
    if (way == PERSISTENT) MPI_Recv_init(in[posted], LARGEST, MPI_INT, sources[i], tag, comm, &requests[posted]), MPI_Start(&requests[posted]);
    else MPI_Irecv(in[posted], LARGEST, MPI_INT, sources[i], tag, comm, &requests[posted]);
    persistent[posted] = requests[posted];
    if (way == CANCELLING) {
      MPI_Status status;
      int cancelled;
      MPI_Cancel(&requests[posted]), MPI_Wait(&requests[posted], &status), MPI_Test_cancelled(&status, &cancelled);
      mix(cancelled);
      if (!cancelled) {
        saw(&status), mix(in[posted][0]);
        continue;
      }
      MPI_Irecv(in[posted], LARGEST, MPI_INT, sources[i], tag, comm, &requests[posted]);
    }
    posted++;
  }
  int count = posted;
  for (int i = 0; i < sends; i++) requests[count++] = sending[i];
  if (collective) MPI_Iallreduce(&own, &sum, 1, MPI_INT, MPI_SUM, comm, &requests[count++]);
  complete(count, posted, requests);
  for (int i = 0; way == PERSISTENT && i < posted; i++) MPI_Request_free(&persistent[i]);
  mix(sum);
  MPI_Barrier(WORLD);
}

static void set_up(int seed) {
  MPI_Comm_rank(WORLD, &rank), MPI_Comm_size(WORLD, &size);
  plan = seed * 2654435761ULL + 1, own_plan = plan + 977 * rank;
  comms[0] = WORLD;
  MPI_Comm_dup(WORLD, &comms[1]);
  MPI_Comm_split(WORLD, 0, -rank, &comms[2]);
  MPI_Comm_split(WORLD, rank % 2, rank, &comms[3]);
  MPI_Intercomm_create(comms[3], 0, WORLD, 1 - rank % 2, 5, &comms[4]);
  MPI_Intercomm_merge(comms[4], rank % 2, &comms[5]);
}
