/* Some builds of Python draw random bytes through syscall, and C++ futures wait through it. */
#include "../rank.h"
#include "deadlines.h"
#include "random.h"
#include "system.h"

#include <linux/futex.h>
#include <stdarg.h>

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
