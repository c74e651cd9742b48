/* Small jobs for single tests.
 *
 * usage: stories NAME [ARGUMENT]
 */
#include <signal.h>
#include <time.h>

#include "observe.h"

static const char *argument = "";
static int is(const char *text) { return !strcmp(argument, text); }

/* Ranks 1 and 2 race for rank 0's only fitting wildcard; ARGUMENT names the late one. The winner says so. */
static void half_matched(void) {
  int values[2] = {0};
  MPI_Request requests[2];
  if (rank == 0) {
    MPI_Irecv(&values[0], 1, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, &requests[0]);
    MPI_Irecv(&values[1], 1, MPI_INT, MPI_ANY_SOURCE, 2, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  } else {
    if (rank == atoi(argument)) usleep(400000);
    MPI_Ssend(values, 1, MPI_INT, 0, 1, WORLD);
    printf("matched %d\n", rank), fflush(stdout);
  }
  MPI_Barrier(WORLD);
}

/* The same race, but rank 0 is in a barrier when its wildcard matches. */
static void matched_in_barrier(void) {
  int value = 0;
  MPI_Request request;
  if (rank == 0) MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, &request);
  if (rank) usleep(rank == atoi(argument) ? 600000 : 100000), MPI_Ssend(&value, 1, MPI_INT, 0, 1, WORLD); /* one too many */
  if (rank) printf("matched %d\n", rank), fflush(stdout), MPI_Barrier(WORLD);
  else MPI_Barrier(WORLD), puts("never");
}

/* Rank 0 keeps testing one request that has finished and one that never will. */
static void tests_both(void) {
  int values[2], first = 0, second = 0;
  MPI_Request requests[2];
  for (int tag = 0; rank == 1 && tag < 2; tag++) MPI_Send(&rank, 1, MPI_INT, 0, 7 * tag, WORLD); /* seven for one */
  for (int tag = 0; rank == 0 && tag < 2; tag++) MPI_Irecv(&values[tag], 1, MPI_INT, 1, tag, WORLD, &requests[tag]);
  while (rank == 0 && !(first && second)) MPI_Test(&requests[0], &first, MPI_STATUS_IGNORE), MPI_Test(&requests[1], &second, MPI_STATUS_IGNORE);
  MPI_Barrier(WORLD);
}

/* Healthy: for three seconds, rank 1 does nothing but read one place of rank 0's. */
static void gets(void) {
  int *exposed, copy[1000];
  MPI_Win window;
  MPI_Win_allocate(sizeof copy, 1, MPI_INFO_NULL, WORLD, &exposed, &window);
  for (int i = 0; rank == 1 && i < 30; i++, usleep(100000))
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window), MPI_Get(copy, 1000, MPI_INT, 0, 0, 1000, MPI_INT, window), MPI_Win_unlock(0, window);
  MPI_Win_free(&window);
}

static void send_to_self(union sigval unused) { (void)unused, MPI_Send(&size, 1, MPI_INT, rank, 0, WORLD); }

/* Healthy: the message comes from a thread that the C library starts. */
static void timer_threads(void) {
  int value;
  timer_t timer;
  timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_THREAD, .sigev_notify_function = send_to_self}, &timer);
  timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = 4}, NULL);
  MPI_Recv(&value, 1, MPI_INT, rank, 0, WORLD, MPI_STATUS_IGNORE);
}

/* Times many short pieces of work, and counts those that seem to have taken no time. */
static void times_kernels(void) {
  int instant = 0;
  for (int i = 0; i < 20000; i++) {
    double start = MPI_Wtime();
    for (volatile int work = 0; work < 30000; work++) continue;
    instant += MPI_Wtime() - start < 1e-7;
  }
  printf("%d took no time\n", instant);
}

/* ARGUMENT names one way in which rank 1 departs from its usual course. */
static void departs(void) {
  int words[2] = {0};
  for (int i = 0; i < 5; i++) {
    int odd = i == 3 && rank == 1;
    if (odd && is("print")) printf("at %f\n", MPI_Wtime());
    if (odd && is("call")) MPI_Barrier(MPI_COMM_SELF);
    if (odd && is("exit")) exit(7);
    if (odd && is("idle")) pause();
    words[0] = odd && is("contents") ? -1 : i;
    if (rank) MPI_Send(words, 1 + (odd && is("size")), MPI_INT, odd && is("peer") ? 2 : 0, odd && is("tag"), WORLD); /* departs here */
    for (int k = 1; !rank && k < size; k++) {
      MPI_Status status;
      MPI_Recv(words, 2, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &status), saw(&status);
    }
  }
  print_result(WORLD);
}

/* Goes on from its checkpoint if there is one, and leaves a new one. */
static void checkpoint(void) {
  int step = 0, steps = 0;
  FILE *file;
  if (rank == 0 && (file = fopen("steps.in", "r")) && (fscanf(file, "%d", &steps) != 1 || fclose(file))) abort();
  if (rank == 0 && !access("out/checkpoint", F_OK) && (file = fopen("out/checkpoint", "r")) && (fscanf(file, "%d", &step) != 1 || fclose(file))) abort();
  MPI_Bcast(&step, 1, MPI_INT, 0, WORLD), MPI_Bcast(&steps, 1, MPI_INT, 0, WORLD);
  for (int last = step + steps, got; step < last; step++)
    MPI_Sendrecv(&step, 1, MPI_INT, (rank + 1) % size, step, &got, 1, MPI_INT, MPI_ANY_SOURCE, step, WORLD, MPI_STATUS_IGNORE);
  if (rank) return;
  if (!(file = fopen("out/checkpoint", "w"))) abort();
  fprintf(file, "%d %d\n", step, getpid()), fclose(file);
  printf("result %d\n", step);
}

static void echo(void) {
  char line[100] = "";
  if (rank == 0 && fgets(line, sizeof line, stdin)) printf("result [%s] %s", argument, line);
}

static void fails(void) {
  MPI_Finalize();
  exit(rank ? 0 : 3);
}

static void crashes(void) {
  int value;
  MPI_Status status;
  if (rank) jitter(), MPI_Send(&rank, 1, MPI_INT, 0, 0, WORLD);
  else MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &status), printf("first %d\n", value), fflush(stdout), raise(SIGSEGV);
  MPI_Barrier(WORLD);
}

static int exists(const char *path) {
  int yes = rank == 0 && !access(path, F_OK);
  MPI_Bcast(&yes, 1, MPI_INT, 0, WORLD);
  return yes;
}

/* Stands still until the file "go" exists. */
static void stalls(void) {
  if (rank == 0) printf("stalling\n"), fflush(stdout);
  while (rank == 0 && access("go", F_OK)) usleep(10000);
  MPI_Barrier(WORLD);
}

/* Talks for four seconds, or until the file "go" exists. The last rank logs into a buffer that is not flushed. */
static void talks(void) {
  FILE *log = rank == size - 1 && is("log") ? fopen("run.log", "w") : NULL;
  for (int i = 0; i < (is("forever") ? 1 << 30 : 80) && !exists("go"); i++, usleep(50000))
    if (log) fprintf(log, "%d\n", i);
  if (log) fclose(log);
}

static void computes(void) {
  if (rank == 0) sleep(atoi(argument));
  MPI_Barrier(WORLD);
}

static void floods(void) {
  for (int i = 0; rank == 0 && i < 400000; i++) printf("line %07d of a flood of output\n", i);
  MPI_Barrier(WORLD);
}

/* A regular halo exchange on a ring, for ARGUMENT steps. */
static void halo(void) {
  double out = rank, in[2];
  int neighbours[2] = {(rank + 1) % size, (rank + size - 1) % size};
  for (int step = atoi(argument); step > 0; step--) {
    MPI_Request requests[4];
    for (int i = 0; i < 2; i++) MPI_Irecv(&in[i], 1, MPI_DOUBLE, neighbours[i], i, WORLD, &requests[i]);
    for (int i = 0; i < 2; i++) MPI_Isend(&out, 1, MPI_DOUBLE, neighbours[i], 1 - i, WORLD, &requests[2 + i]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  }
}

/* After ARGUMENT rounds of wildcard receives, rank 1 uses the wrong tag. */
static void hangs_late(void) {
  int rounds = atoi(argument), value = 0;
  for (int round = 0; round <= rounds; round++) {
    while (round == rounds - 20 && !access("wait", F_OK)) usleep(1000);
    if (rank) MPI_Send(&value, 1, MPI_INT, 0, round == rounds && rank == 1 ? 9 : 1, WORLD); /* wrong at last */
    for (int k = 1; !rank && k < size; k++) MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Bcast(&value, 1, MPI_INT, 0, WORLD);
  }
}

/* Large messages to a rank that nothing else needs, with collectives in between. */
static void heavy(void) {
  static char large[1 << 18];
  for (int i = 0, value; i < atoi(argument); i++) {
    if (rank == 1) MPI_Send(large, sizeof large, MPI_CHAR, 2, 0, WORLD), MPI_Send(&i, 1, MPI_INT, 0, 0, WORLD);
    if (rank == 2) MPI_Recv(large, sizeof large, MPI_CHAR, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    if (rank == 0) MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE); /* light */
    if (i % 50 == 7) MPI_Bcast(large, sizeof large, MPI_CHAR, 1, WORLD);
  }
}

int main(int argc, char **argv) {
  static const struct named_case cases[] = {
      CASE(half_matched), CASE(matched_in_barrier), CASE(tests_both), CASE(gets),   CASE(timer_threads), CASE(times_kernels), CASE(departs),
      CASE(checkpoint),   CASE(echo),               CASE(fails),      CASE(crashes), CASE(stalls),       CASE(talks),         CASE(computes),
      CASE(floods),       CASE(halo),               CASE(heavy),      CASE(hangs_late), {0}};
  if (argc > 2) argument = argv[2];
  if (getenv("SLOW_START")) sleep(3);
  MPI_Init_thread(&argc, &argv, strstr(argv[1], "threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &(int){0});
  MPI_Comm_rank(WORLD, &rank), MPI_Comm_size(WORLD, &size);
  run_case(cases, argv[1]);
  return MPI_Finalize();
}
