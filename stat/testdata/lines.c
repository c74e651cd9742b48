/* Waits for the file "go". Each line that the tests name has an effect, so that it keeps its code when optimised. */
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

volatile double sink;

#ifdef LIBRARY
void plugged(int given) {
  sink = given; /* here: plugged */
}
#else
static inline __attribute__((always_inline)) void note(int value) {
  sink = value; /* here: note */
}

__attribute__((noinline)) double half(double whole) { /* here: opening */
  sink = whole; /* here: half */
  return whole / 2; /* here: halved */
}

__attribute__((noinline)) void descend(int depth) {
  if (depth > 0) descend(depth - 1); /* here: descend */
  sink = depth; /* here: ascend */
}

int main(int argc, char **argv) {
  prctl(PR_SET_NAME, "ready");
  while (access("go", F_OK)) usleep(1000);
  double residual = argc;
  for (int iter = 0; iter < 30 * argc; iter++) {
    residual = half(residual); /* here: loop */
    note(iter); /* here: first */
    /* here: comment */
    note(-iter); /* here: second */
  }
  for (int i = 0; i < 5000000; i++) sink = i; /* here: long */
  descend(argc + 3); /* here: recursion */
  sink = getpid(); /* here: system */
#ifdef LINKED
  void plugged(int);
#else
  void (*plugged)(int) = (void (*)(int))dlsym(dlopen(argv[1], RTLD_NOW), "plugged"); /* here: load */
#endif
  plugged(7); /* here: call */
  return 0;
}
#endif
