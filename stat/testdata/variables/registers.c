/* Stands, sleeps or crashes with its variables in registers. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <unistd.h>

volatile int holding = 1;
volatile double result;
int *volatile nowhere;

__attribute__((noinline)) void spins(double local, double tol, int iter) {
  while (holding) result = local * iter < tol ? local : tol;
}

__attribute__((noinline)) void crashes(double local, double tol, int iter) {
  while (holding) {
    *nowhere = iter;
    result = local * iter < tol ? local : tol;
  }
}

static void handler(int number) {
  while (number) pause();
}

/* A stop would make this call fail. */
__attribute__((noinline)) void waits(int iter, int poller) {
  struct epoll_event event;
  while (epoll_wait(poller, &event, 1, -1) >= 0) holding = iter;
  exit(errno);
}

__attribute__((noinline)) void pauses(int iter) {
  while (holding) {
    pause();
    holding = iter;
  }
}

__attribute__((noinline)) int recurses(int depth) {
  volatile int level = depth;
  return (depth == 5000 ? pause() : recurses(depth + 1)) + level;
}

int main(int argc, char **argv) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  signal(SIGSEGV, handler);
  double local = atof("9.9e-7"), tol = atof("1e-6");
  if (!strcmp(argv[1], "spins")) spins(local, tol, atoi("689"));
  if (!strcmp(argv[1], "crashes")) crashes(local, tol, atoi("689"));
  if (!strcmp(argv[1], "waits")) waits(atoi("689"), epoll_create1(0));
  if (!strcmp(argv[1], "pauses")) pauses(atoi("689"));
  return recurses(0) + argc;
}
