/* Less common ways in which timing reaches a program. Each prints a result that
 * differs between plain runs.
 *
 * usage: corners NAME      (4 ranks)
 */
#include <pthread.h>
#include <sys/random.h>
#include <sys/time.h>
#include <sys/times.h>
#include <time.h>

#include "observe.h"

enum { EACH = 20 };
static uint64_t seen_before_init;

/* Everyone that can address the first rank of comm sends to it. */
static void gather_any(MPI_Comm comm) {
  int own, senders, inter, value;
  MPI_Status status;
  MPI_Comm_test_inter(comm, &inter), MPI_Comm_rank(comm, &own);
  (inter ? MPI_Comm_remote_size : MPI_Comm_size)(comm, &senders);
  for (int i = 0; i < 4; i++) {
    MPI_Request sent;
    jitter();
    MPI_Isend(&rank, 1, MPI_INT, 0, 0, comm, &sent);
    for (int k = 0; own == 0 && k < senders; k++) MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &status), saw(&status), mix(value);
    MPI_Wait(&sent, MPI_STATUS_IGNORE);
  }
}

static void communicators(void) {
  MPI_Comm made[16], half;
  MPI_Group world, most;
  MPI_Request request;
  int n = 0, next = (rank + 1) % size, previous = (rank + size - 1) % size;
  MPI_Comm_group(WORLD, &world), MPI_Group_incl(world, 3, (int[]){3, 1, 2}, &most);
  MPI_Comm_dup_with_info(WORLD, MPI_INFO_NULL, &made[n++]);
  MPI_Comm_idup(WORLD, &made[n++], &request), MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &made[n++]);
  for (int twice = 0; twice < 2; twice++) {
    made[n] = MPI_COMM_NULL;
    if (rank) MPI_Comm_create_group(WORLD, most, 7, &made[n]);
    n++;
  }
  MPI_Comm_create(WORLD, most, &made[n++]);
  MPI_Cart_create(WORLD, 2, (int[]){2, 2}, (int[]){0, 0}, 1, &made[n++]);
  MPI_Cart_sub(made[n - 1], (int[]){0, 1}, &made[n]), n++;
  MPI_Graph_create(WORLD, 4, (int[]){1, 2, 3, 4}, (int[]){1, 0, 3, 2}, 0, &made[n++]);
  MPI_Dist_graph_create_adjacent(WORLD, 1, &previous, (int[]){1}, 1, &next, (int[]){1}, MPI_INFO_NULL, 0, &made[n++]);
  MPI_Dist_graph_create(WORLD, 1, &rank, (int[]){1}, &next, (int[]){1}, MPI_INFO_NULL, 0, &made[n++]);
  MPI_Comm_split(WORLD, rank > 0, rank, &half);
  MPI_Intercomm_create(half, 0, WORLD, rank ? 0 : 1, 3, &made[n++]);
  MPI_Comm_dup(made[n - 1], &made[n]), n++;
  MPI_Intercomm_merge(made[n - 1], !rank, &made[n]), n++;
  for (int i = 0; i < n; i++)
    if (made[i] != MPI_COMM_NULL) gather_any(made[i]), MPI_Comm_free(&made[i]);
}

static void replace(void) {
  MPI_Status status;
  for (int i = 0, value; i < EACH; i++, MPI_Barrier(WORLD)) {
    for (int k = 1; k < size; k++) {
      jitter();
      value = rank;
      MPI_Sendrecv_replace(&value, 1, MPI_INT, (rank + k) % size, k, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
      saw(&status), mix(value);
    }
  }
}

/* A wildcard whose request is freed takes a message all the same, which decides what the next one gets. */
static void freed(void) {
  static int first[EACH];
  MPI_Request request;
  MPI_Status status;
  for (int i = 0, value; i < EACH; i++, MPI_Barrier(WORLD)) {
    if (rank) jitter(), MPI_Ssend(&rank, 1, MPI_INT, 0, 0, WORLD);
    if (rank) continue;
    MPI_Irecv(&first[i], 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &request), MPI_Request_free(&request);
    for (int k = 2; k < size; k++) MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &status), saw(&status);
  }
}

static void nothing(void) {
  MPI_Request requests[3] = {MPI_REQUEST_NULL};
  MPI_Status statuses[3];
  MPI_Message message;
  int value, index, flag, indices[3];
  MPI_Recv_init(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &requests[1]);
  MPI_Irecv(&value, 1, MPI_INT, MPI_PROC_NULL, MPI_ANY_TAG, WORLD, &requests[2]);
  for (int twice = 0; twice < 2; twice++) MPI_Waitany(3, requests, &index, statuses), mix(index), saw(statuses);
  MPI_Testany(3, requests, &index, &flag, statuses), mix(index), mix(flag), saw(statuses);
  MPI_Waitsome(3, requests, &index, indices, statuses), mix(index);
  MPI_Testsome(0, NULL, &index, NULL, MPI_STATUSES_IGNORE), mix(index);
  MPI_Testall(3, requests, &flag, statuses), mix(flag), saw(&statuses[1]);
  MPI_Wait(&requests[1], statuses), saw(statuses), mix(requests[1] == MPI_REQUEST_NULL);
  MPI_Iprobe(MPI_PROC_NULL, 0, WORLD, &flag, statuses), mix(flag), saw(statuses);
  MPI_Mprobe(MPI_PROC_NULL, MPI_ANY_TAG, WORLD, &message, statuses), MPI_Mrecv(&value, 1, MPI_INT, &message, statuses), saw(statuses);
  MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, statuses), saw(statuses);
  MPI_Request_free(&requests[1]);
  if (rank == 0) printf("fixed %016llx\n", (unsigned long long)hash);
  gather_any(WORLD);
}

static void count_polls(MPI_Request *request) {
  for (int done = 0; !done; usleep(10)) MPI_Test(request, &done, MPI_STATUS_IGNORE), mix(done);
}

static void polled(void) {
  static int block[1 << 16], got[1 << 16];
  MPI_Request request;
  MPI_File file;
  MPI_Win window;
  MPI_Group world;
  MPI_Comm_group(WORLD, &world);
  MPI_File_open(WORLD, "polled.tmp", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
  MPI_Win_create(block, sizeof block, sizeof *block, MPI_INFO_NULL, WORLD, &window);
  for (int i = 0; i < 4; i++) {
    if (rank % 2) jitter(), MPI_Recv(got, 1 << 16, MPI_INT, rank - 1, 0, WORLD, MPI_STATUS_IGNORE);
    else MPI_Issend(block, 1 << 16, MPI_INT, rank + 1, 0, WORLD, &request), count_polls(&request);
    jitter(), MPI_Ibarrier(WORLD, &request), count_polls(&request);
    MPI_File_iwrite_at(file, rank * sizeof block, block, 1 << 16, MPI_INT, &request), count_polls(&request);
    MPI_Win_lock_all(0, window);
    MPI_Rget(got, 1 << 16, MPI_INT, (rank + 1) % size, 0, 1 << 16, MPI_INT, window, &request), count_polls(&request);
    MPI_Win_unlock_all(window);
    MPI_Barrier(WORLD);
    MPI_Win_post(world, 0, window), jitter(), MPI_Win_start(world, 0, window), MPI_Win_complete(window);
    for (int done = 0; !done; usleep(10)) MPI_Win_test(window, &done), mix(done);
    MPI_Barrier(WORLD);
  }
  MPI_Win_free(&window), MPI_File_close(&file);
}

static MPI_Win shared_words(void) {
  long *words;
  MPI_Win window;
  MPI_Win_allocate(2 * sizeof *words, sizeof *words, MPI_INFO_NULL, WORLD, &words, &window);
  words[0] = words[1] = 0;
  MPI_Barrier(WORLD);
  return window;
}

static void take_tasks(int lock) {
  MPI_Win window = shared_words();
  for (long task = 0, one = 1; task < 2 * EACH; mix(task), jitter()) {
    MPI_Win_lock(lock, 0, 0, window);
    MPI_Fetch_and_op(&one, &task, MPI_LONG, 0, 0, MPI_SUM, window);
    MPI_Win_unlock(0, window);
  }
  MPI_Win_free(&window);
}

static void counter(void) { take_tasks(MPI_LOCK_SHARED); }
static void exclusive_counter(void) { take_tasks(MPI_LOCK_EXCLUSIVE); }

/* Plain gets and puts under a lock built from compare-and-swap. */
static void swap_lock(void) {
  MPI_Win window = shared_words();
  long zero = 0, mine = rank + 1, holder, total;
  MPI_Win_lock_all(0, window);
  for (int i = 0; i < 5; i++, jitter()) {
    do MPI_Compare_and_swap(&mine, &zero, &holder, MPI_LONG, 0, 0, window), MPI_Win_flush(0, window), mix(holder), usleep(50);
    while (holder);
    MPI_Get(&total, 1, MPI_LONG, 0, 1, 1, MPI_LONG, window), MPI_Win_flush(0, window);
    mix(total), total = total * 5 + mine;
    MPI_Put(&total, 1, MPI_LONG, 0, 1, 1, MPI_LONG, window), MPI_Win_flush(0, window);
    MPI_Accumulate(&zero, 1, MPI_LONG, 0, 0, 1, MPI_LONG, MPI_REPLACE, window), MPI_Win_flush(0, window);
  }
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

static void in_threads(void *(*work)(void *)) {
  pthread_t threads[3];
  for (long i = 0; i < 3; i++) pthread_create(&threads[i], NULL, work, (void *)i);
  for (int i = 0; i < 3; i++) {
    void *result;
    pthread_join(threads[i], &result), mix((uintptr_t)result);
  }
}

/* Rank 0's threads share the messages of all others, whose threads share a tag. No wildcard is needed for that. */
static void *compete(void *number) {
  for (int i = 0, value; i < 2 * 4; i++) {
    MPI_Status status;
    MPI_Message message;
    MPI_Request request;
    jitter();
    value = (long)number * 100 + i;
    if (rank) MPI_Send(&value, 1, MPI_INT, 0, i / 4, WORLD);
    for (int from = 1; !rank && from < size; from++) {
      int source = i < 4 ? from : MPI_ANY_SOURCE;
      if ((long)number == 0) MPI_Recv(&value, 1, MPI_INT, source, i / 4, WORLD, &status);
      if ((long)number == 1) MPI_Mprobe(source, i / 4, WORLD, &message, &status), MPI_Mrecv(&value, 1, MPI_INT, &message, &status);
      if ((long)number == 2) MPI_Irecv(&value, 1, MPI_INT, source, i / 4, WORLD, &request), MPI_Wait(&request, &status);
      saw(&status), mix(value), mix(MPI_Wtime() * 1e9);
    }
  }
  return (void *)hash;
}

static void threads(void) { in_threads(compete); }

/* Threads that call MPI under a lock of their own get that lock in another order in replay. */
static void *send_under_lock(void *number) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  for (int i = 0, value; i < 5; i++) {
    MPI_Status status;
    jitter();
    pthread_mutex_lock(&lock);
    if (rank) MPI_Send(&rank, 1, MPI_INT, 0, (long)number, WORLD);
    pthread_mutex_unlock(&lock);
    for (int k = 1; !rank && k < size; k++) MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, (long)number, WORLD, &status), saw(&status);
  }
  return (void *)hash;
}

static void locked_threads(void) { in_threads(send_under_lock); }

static void early_values(void) { mix(seen_before_init); }

static void spinning(void) {
  for (double start = MPI_Wtime(); MPI_Wtime() - start < 0.5;) mix(1);
}

static void deadlines(void) {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t never = PTHREAD_COND_INITIALIZER;
  struct timespec until;
  clock_gettime(CLOCK_MONOTONIC, &until), mix(until.tv_nsec);
  clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
  /* With the recorded time taken for the real one, this second would be long past. */
  clock_gettime(CLOCK_REALTIME, &until), until.tv_sec++;
  clock_t before = times(NULL); /* a clock that replay leaves alone */
  pthread_mutex_lock(&mutex), pthread_cond_timedwait(&never, &mutex, &until);
  mix(times(NULL) - before >= sysconf(_SC_CLK_TCK) / 2);
}

static int on_finalize(MPI_Comm comm, int key, void *value, void *state) {
  (void)comm, (void)key, (void)value, (void)state;
  gather_any(WORLD);
  if (rank == 0) printf("result in the destructor %016llx\n", (unsigned long long)hash);
  return MPI_Barrier(WORLD);
}

static void destructor(void) {
  int key;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

#if MPI_VERSION >= 4
static void mpi4(void) {
  MPI_Status status;
  MPI_Request request, requests[2];
  int value, parts[4] = {rank}, sum;
  for (int i = 0; i < EACH; i++, MPI_Barrier(WORLD)) {
    if (rank) jitter(), MPI_Send_c(&rank, 1, MPI_INT, 0, 0, WORLD);
    if (!rank) MPI_Recv_c(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &status), saw(&status);
    for (int k = 2; !rank && k < size; k++) MPI_Irecv_c(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &request), MPI_Wait(&request, &status), saw(&status);
    MPI_Barrier(WORLD);
    for (int k = 1; k < size; k++) {
      jitter(), value = rank;
      MPI_Isendrecv_replace(&value, 1, MPI_INT, (rank + k) % size, 1, MPI_ANY_SOURCE, 1, WORLD, &request), count_polls(&request), mix(value);
    }
  }
  if (rank % 2) MPI_Psend_init(parts, 4, 1, MPI_INT, rank - 1, 2, WORLD, MPI_INFO_NULL, &requests[0]);
  else MPI_Precv_init(parts, 4, 1, MPI_INT, rank + 1, 2, WORLD, MPI_INFO_NULL, &requests[0]);
  MPI_Allreduce_init(&rank, &sum, 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &requests[1]);
  for (int i = 0; i < 3; i++) {
    MPI_Startall(2, requests);
    if (rank % 2) jitter(), MPI_Pready_range(0, 3, requests[0]);
    for (int arrived = rank % 2; !arrived; usleep(10)) MPI_Parrived(requests[0], 3, &arrived), mix(arrived);
    count_polls(&requests[0]), count_polls(&requests[1]), mix(sum), mix(parts[0]);
  }
  MPI_Request_free(&requests[0]), MPI_Request_free(&requests[1]);
}
#endif

#ifdef MPI_SESSION_NULL
static int without_init(void) {
  MPI_Session session;
  MPI_Group group;
  MPI_Comm comm;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "corners", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
  MPI_Comm_rank(comm, &rank);
  for (int i = 0; i < 5; i++) gather_any(comm);
  print_result(comm);
  MPI_Comm_free(&comm), MPI_Group_free(&group);
  return MPI_Session_finalize(&session);
}
#endif

int main(int argc, char **argv) {
  static const struct named_case cases[] = {
      CASE(communicators), CASE(replace), CASE(freed),          CASE(nothing),      CASE(polled),   CASE(counter),   CASE(exclusive_counter),
      CASE(swap_lock),     CASE(threads), CASE(locked_threads), CASE(early_values), CASE(spinning), CASE(deadlines), CASE(destructor),
#if MPI_VERSION >= 4
      CASE(mpi4),
#endif
      {0}};
#ifdef MPI_SESSION_NULL
  if (!strcmp(argv[1], "sessions")) return without_init();
#endif
  struct timeval now;
  gettimeofday(&now, NULL);
  if (getrandom(&seen_before_init, 8, 0) == 8) seen_before_init += now.tv_usec + time(NULL);
  int provided;
  MPI_Init_thread(&argc, &argv, strstr(argv[1], "threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  MPI_Comm_rank(WORLD, &rank), MPI_Comm_size(WORLD, &size);
  run_case(cases, argv[1]);
  print_result(WORLD);
  return MPI_Finalize();
}
