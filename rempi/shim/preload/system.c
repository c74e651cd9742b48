/* The shim's own way to the system, past its wrappers, and the wrapper of syscall. */
#include "preload.h"

#include <linux/futex.h>

#include "../kernel.h"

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

/* Some builds of Python draw random bytes through it, and C++ futures wait through it. */
EXPORT __attribute__((no_sanitize_address)) long syscall(long number, ...) {
  long word[6];
  va_list arguments;
  va_start(arguments, number);
  for (int i = 0; i < 6; i++) word[i] = va_arg(arguments, long);
  va_end(arguments);
  struct timespec scratch;
  if (number == SYS_futex && (word[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET) {
    int clock = word[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    word[3] = (long)real_deadline(clock, (struct timespec *)word[3], &scratch);
  }
  long result = raw_syscall(number, word[0], word[1], word[2], word[3], word[4], word[5]);
  return number == SYS_getrandom ? random_bytes((void *)word[0], result, CALLER) : result;
}
