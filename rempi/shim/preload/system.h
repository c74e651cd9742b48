/* The shim's own way to the system, past its wrappers. */
#pragma once
#include "../kernel.h"
#include "../rank.h"

enum { NS = 1000000000 }; /* in a second */

HOT int64_t nanoseconds(const struct timespec *time) { return (int64_t)time->tv_sec * NS + time->tv_nsec; }

HOT struct timespec to_timespec(int64_t time) { return (struct timespec){time / NS, time % NS}; }

void *unhang_next_definition(const char *name) {
  int saved = errno;
  self.depth++;
  void *next = NULL;
  /* Older loaders answer dlsym with the version for an obsolete pthread_cond_t. */
#if defined(__x86_64__)
  if (!strcmp(name, "pthread_cond_timedwait")) next = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
#endif
  if (!next) next = dlsym(RTLD_NEXT, name);
  self.depth--;
  errno = saved;
  return next;
}

/* Inline, because sanitizers and allocators call syscall before dlsym works. */
static long raw_syscall(long number, long a, long b, long c, long d, long e, long f) {
  long result = kernel_call(number, a, b, c, d, e, f);
  if (result >= 0 || result < -4095) return result;
  errno = -result;
  return -1;
}

void unhang_sleep(long microseconds) {
  struct timespec pause = to_timespec(microseconds * 1000);
  raw_syscall(SYS_nanosleep, (long)&pause, 0, 0, 0, 0, 0);
}

int64_t unhang_now(void) {
  struct timespec now;
  NEXT(clock_gettime)(CLOCK_MONOTONIC, &now);
  return nanoseconds(&now);
}
