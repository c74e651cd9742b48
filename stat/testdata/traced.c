/* Does what its argument names once the file "go" exists; with a second argument, in one thread.
 * Its exit status is 0 if all went as it would untraced. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROUNDS = 300, THREADS = 4 };
static int visits, handled;

__attribute__((noipa)) void visit(void) {
  __atomic_fetch_add(&visits, 1, __ATOMIC_RELAXED); /* here: visit */
}

static void *work(void *unused) {
  for (int i = 0; i < ROUNDS; i++) visit(); /* here: work */
  return unused;
}

static void *work_until_done(void *unused) {
  while (access("done", F_OK)) visit(); /* here: until_done */
  return unused;
}

static void in_threads(void *(*function)(void *)) {
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, function, NULL);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

static void *wait_for_ever(void *unused) {
  struct epoll_event event;
  epoll_wait(epoll_create1(0), &event, 1, -1);
  abort();
  return unused;
}

/* Its call must not fail because of the tracer. */
static void start_sleeper(void) {
  pthread_t sleeper;
  sigset_t all, own;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &own);
  pthread_create(&sleeper, NULL, wait_for_ever, NULL);
  pthread_sigmask(SIG_SETMASK, &own, NULL);
}

static void count(int signal) { handled += signal == SIGTRAP || signal == SIGUSR1; }

static int with_signals(void) {
  signal(SIGTRAP, count);
  signal(SIGUSR1, count);
  signal(SIGALRM, count);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
  work(NULL);
  raise(SIGUSR1);
  raise(SIGTRAP);
  __asm__ volatile("int3");
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  return handled != 3 || sigismember(&blocked, SIGALRM);
}

static int with_children(void) {
  int forked, shared;
  if (!fork()) visit(), _exit(0);
  wait(&forked);
  if (!vfork()) visit(), _exit(0);
  wait(&shared);
  work(NULL);
  return forked || shared || system("true");
}

static void fill(void) {
  static char bytes[1 << 24];
  char *start = bytes;
  size_t size = sizeof bytes;
  __asm__ volatile(".globl repeated\nrepeated: rep stosb" : "+D"(start), "+c"(size) : "a"(1) : "memory");
}

int main(int argc, char **argv) {
  if (argc == 2) start_sleeper();
  prctl(PR_SET_NAME, "ready");
  while (access("go", F_OK)) usleep(1000);
  const char *what = argv[1];
  if (!strcmp(what, "signals")) return with_signals();
  if (!strcmp(what, "children")) return with_children();
  if (!strcmp(what, "threads")) in_threads(work);
  if (!strcmp(what, "crowd")) in_threads(work_until_done);
  if (!strcmp(what, "alone")) work_until_done(NULL); /* here: alone */
  if (!strcmp(what, "fill")) fill();
  if (!strcmp(what, "exec")) work(NULL), execl(argv[0], argv[0], "threads", NULL);
  return 0;
}
