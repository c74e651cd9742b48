/* Sleeps in epoll_wait, below frames that are hard to find without the frame pointer. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>

#define KEEP __attribute__((noipa))

static volatile int sink;
static int poller;
static struct epoll_event event;

KEEP static void fixed(int timeout) {
  char *volatile unused[2000];
  sink = epoll_wait(poller, &event, 1, timeout); /* here: fixed */
  unused[0] = NULL;
}

KEEP static void growing(int timeout) {
  char text[32];
  snprintf(text, sizeof text, "%f", 1.0 * timeout); /* leaves frames where the room will be */
  char *volatile room = alloca(timeout ? 20000 : 16);
  sink = epoll_wait(poller, &event, 1, timeout); /* here: growing */
  sink = *room;
}

KEEP static void aligned(int timeout) {
  _Alignas(256) char line[256];
  char *volatile room = alloca(poller + 16);
  room = line;
  sink = epoll_wait(poller, &event, 1, timeout); /* here: aligned */
  sink = *room;
}

/* Leaves the remains of calls to the same functions further down the stack. */
KEEP static void litter(int depth) {
  char *volatile unused[100];
  if (depth > 0) litter(depth - 1);
  else fixed(0), growing(0), aligned(0);
  unused[0] = NULL;
}

KEEP static void handler(int signal) {
  growing(-1); /* here: handler */
  sink = signal;
}

/* Leaves the address to which handlers return on the stack. */
KEEP static void install_further_down(void) {
  char *volatile unused[500];
  signal(SIGUSR2, handler);
  unused[0] = NULL;
}

KEEP static void *worker(void *unused) {
  growing(-1); /* here: worker */
  sink++;
  return unused;
}

int main(int argc, char **argv) {
  const char *how = argv[argc - 1];
  void (*volatile pointer)(int) = growing;
  pthread_t thread;
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  poller = epoll_create1(0);
  signal(SIGUSR1, handler);
  if (!strcmp(how, "pointer")) install_further_down(), pointer(-1); /* here: pointer */
  if (!strcmp(how, "signal")) raise(SIGUSR1); /* here: raise */
  if (!strcmp(how, "thread")) pthread_create(&thread, NULL, worker, NULL), pthread_join(thread, NULL); /* here: join */
  litter(3);
  if (!strcmp(how, "fixed")) fixed(-1); /* here: call_fixed */
  if (!strcmp(how, "growing")) growing(-1); /* here: call_growing */
  if (!strcmp(how, "aligned")) aligned(-1); /* here: call_aligned */
  return 1;
}
