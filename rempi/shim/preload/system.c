/* The shim's own way to the system, past its wrappers, and the wrapper of syscall. */
#include "preload.h"

#include <linux/futex.h>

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
#if defined(__x86_64__)
  register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
  long result;
  __asm__ volatile("syscall" : "=a"(result) : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9) : "rcx", "r11", "memory");
#else
  register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
  register long x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
  long result = x0;
#endif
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
