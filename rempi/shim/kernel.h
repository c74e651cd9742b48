/* System calls without the C library: past every wrapper, before dlsym works, and in the auditor, which has none. */
#pragma once
#include "libc.h"

#include <sys/syscall.h>

/* Returns -errno for a failure. */
static inline long kernel_call(long number, long a, long b, long c, long d, long e, long f) {
#if defined(__x86_64__)
  register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
  long result;
  __asm__ volatile("syscall" : "=a"(result) : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9) : "rcx", "r11", "memory");
  return result;
#else
  register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
  register long x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
  return x0;
#endif
}

#define KERNEL_CALL(number, a, b, c, d, e, f, ...) kernel_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define KERNEL(name, ...) KERNEL_CALL(SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define UNINTERRUPTED(call)             \
  ({                                    \
    long outcome;                       \
    do outcome = (call);                \
    while (outcome == -EINTR);          \
    outcome;                            \
  })
