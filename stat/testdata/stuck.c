/* Gets stuck in the way that its argument names. */
#define _GNU_SOURCE
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

static volatile int sink;
static void (*volatile nowhere)(void);
int MPI_Recv(void) __attribute__((weak));

static inline __attribute__((always_inline)) void inlined(void) {
  sink = pause(); /* here: pause */
}

KEEP static void leaf(void) {
  inlined(); /* here: inlined */
  sink++;
}

/* A frame of variable size, which needs the frame pointer that its callees restore. */
KEEP static void middle(int size) {
  char *volatile room = alloca(size);
  leaf(); /* here: leaf */
  sink = *room;
}

KEEP static void recurse(int depth) {
  if (depth > 0) recurse(depth - 1); else leaf();
  sink++;
}

KEEP static void handler(int signal) {
  leaf(); /* here: handler */
  sink = signal;
}

KEEP static void call_null(void) {
  nowhere(); /* here: null */
  sink++;
}

KEEP static void fault(int *pointer) {
  *pointer = 1; /* here: fault */
}

KEEP static void *worker(void *unused) {
  leaf(); /* here: worker */
  return unused;
}

static void count(int signal) { sink += signal == SIGRTMIN; }

/* Sends itself signals until a file "done" appears, and fails if one does not arrive exactly once. */
static int count_signals(void) {
  signal(SIGRTMIN, count);
  for (int sent = 1;; sent++) {
    raise(SIGRTMIN);
    if (sink != sent) return 1;
    if (sent % 1000 == 0 && access("done", F_OK) == 0) return 0;
  }
}

static void handle_on_own_stack(int signal) {
  static char room[1 << 16];
  sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL);
  sigaction(signal, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
}

int main(int argc, char **argv) {
  const char *how = argv[1];
  pthread_t thread;
  struct timespec now;
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  if (argc > 2) handle_on_own_stack(SIGSEGV);
  if (!strcmp(how, "pause")) middle(argc * 40);                       /* here: middle */
  if (!strcmp(how, "recurse")) recurse(50000);
  if (!strcmp(how, "null")) call_null();                              /* here: call_null */
  if (!strcmp(how, "fault")) fault(NULL);                             /* here: call_fault */
  if (!strcmp(how, "recv")) sink = MPI_Recv();                        /* here: recv */
  if (!strcmp(how, "clock")) for (;;) clock_gettime(CLOCK_MONOTONIC, &now); /* here: clock */
  if (!strcmp(how, "signals")) return count_signals();
  if (!strcmp(how, "private")) prctl(PR_SET_DUMPABLE, 0), leaf();
  if (!strcmp(how, "orphan")) pthread_create(&thread, NULL, worker, NULL), pthread_exit(NULL);
  if (!strcmp(how, "thread")) pthread_create(&thread, NULL, worker, NULL), pthread_join(thread, NULL); /* here: join */
  /* A parent sleeps uninterruptibly until its vfork child ends, here at the end of the input. */
  if (!strcmp(how, "vfork") && vfork() == 0) _exit(read(0, &now, 1));
  return 7;
}
