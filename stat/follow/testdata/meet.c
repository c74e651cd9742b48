/* A library without debug information. Its calls wait for the test, which can so look at the stack or begin to follow. */
#include <stdlib.h>
#include <unistd.h>

/* Some of the programs never end, and a test that is killed cannot end them. */
__attribute__((constructor)) static void limit_life(void) { alarm(120); }

__attribute__((noinline)) void meet(void) {
  int pid = getpid();
  char go;
  if (write(1, &pid, sizeof pid) < 0 || read(0, &go, 1) < 1) _exit(0);
}

void meet_(void) { meet(); }

void meet_often(int times) {
  while (times--) meet();
}

void call_back(void (*function)(int), int argument) {
  function(argument);
  __asm__ volatile(""); /* no tail call */
}
