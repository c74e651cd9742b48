/* Records the program's clock readings, and repeats them in replay. */
#include "../rank.h"
#include "readings.h"
#include "system.h"
#include "values.h"

#include <sys/resource.h>
#include <sys/time.h>

enum {
  BURST = 4096,
  READINGS_PER_CALL = 8,
  SPIN_GAP = 2000,
  LONG_SPIN_GAP = 1000000, /* after MOST_UNFUNDED readings */
  MOST_UNFUNDED = 1 << 24,
  COARSEST = 10000000,
};

/* A program that spins on a clock would fill the disk. Once it has used up its
 * exact readings, the clock advances in steps of 1/64 of the spin so far. */
static bool spins(int clock) {
  struct clocks *clocks = &self.clocks;
  if (self.calls != clocks->funded_calls) {
    uint64_t budget = clocks->budget + READINGS_PER_CALL * (self.calls - clocks->funded_calls);
    clocks->budget = budget < BURST ? budget : BURST;
    clocks->funded_calls = self.calls;
  }
  if (clocks->budget) {
    clocks->budget--;
    clocks->dry_since = 0;
    return false;
  }
  int64_t now = unhang_now();
  int64_t gap = now - clocks->read_at;
  if (!clocks->read_at) clocks->budget = BURST;
  if (!clocks->dry_since) clocks->dry_since = now;
  clocks->read_at = now;
  int64_t step = (now - clocks->dry_since) / 64;
  if (step > COARSEST) step = COARSEST;
  bool is_spinning = gap < (clocks->unfunded < MOST_UNFUNDED ? SPIN_GAP : LONG_SPIN_GAP);
  bool within_step = now - clocks->last_at[clock] < step;
  if (is_spinning && within_step && clocks->repeats < MOST_REPEATS) return true;
  clocks->last_at[clock] = now;
  clocks->unfunded++;
  if (clocks->unfunded == MOST_UNFUNDED)
    unhang_warn("the program reads clocks so often that intervals under a millisecond are coarsened from here on, to keep the record small");
  return false;
}

static int64_t live_reading(int clock, int64_t real) {
  return spins(clock) ? repeat_reading(clock) : fresh_reading(clock, real + self.clocks.shift[clock]);
}

/* Readings are tied to the MPI calls around them, so one that was added for
 * printing, or that a runtime left out, disturbs nothing after the next call. */
static int64_t replayed_reading(int clock, int64_t real) {
  const struct choice *due = unhang_peek_at(LANE_CLOCKS, self.calls);
  const struct choice *next = due ? due : unhang_peek(LANE_CLOCKS);
  int64_t value;
  if (next && self.clocks.repeats < (uint32_t)next->b >> CLOCK_BITS && self.clocks.last[clock]) {
    value = repeat_reading(clock);
  } else if (due && (due->b & NO_CLOCK) == clock) {
    value = fresh_reading(clock, due->value);
    consume(LANE_CLOCKS);
  } else {
    return live_reading(clock, real);
  }
  self.clocks.shift[clock] = value - real;
  store(self.slot->replayed, self.slot->replayed + 1);
  return value;
}

int64_t unhang_reading(int clock, int64_t real, void *caller) {
  if (!begin_value(caller)) return real;
  int saved = errno;
  int64_t value = rank.replaying ? replayed_reading(clock, real) : live_reading(clock, real);
  errno = saved;
  self.depth--;
  return value;
}

EXPORT int clock_gettime(clockid_t clock, struct timespec *time) {
  int result = NEXT(clock_gettime)(clock, time);
  if (!result && clock >= 0 && clock < CLOCK_OF_GETTIMEOFDAY) *time = to_timespec(unhang_reading(clock, nanoseconds(time), CALLER));
  return result;
}

EXPORT int timespec_get(struct timespec *time, int base) {
  int result = NEXT(timespec_get)(time, base);
  if (result == TIME_UTC) *time = to_timespec(unhang_reading(CLOCK_REALTIME, nanoseconds(time), CALLER));
  return result;
}

/* Under another name, because the type of zone differs between versions of the C library. */
EXPORT int wrapped_gettimeofday(struct timeval *time, void *zone) __asm__("gettimeofday");
int wrapped_gettimeofday(struct timeval *time, void *zone) {
  int result = NEXT(gettimeofday)(time, zone);
  if (result || !time) return result;
  int64_t microseconds = unhang_reading(CLOCK_OF_GETTIMEOFDAY, (int64_t)time->tv_sec * 1000000 + time->tv_usec, CALLER);
  *time = (struct timeval){microseconds / 1000000, microseconds % 1000000};
  return 0;
}

EXPORT time_t time(time_t *copy) {
  time_t now = unhang_reading(CLOCK_OF_TIME, NEXT(time)(NULL), CALLER);
  if (copy) *copy = now;
  return now;
}

EXPORT clock_t clock(void) { return unhang_reading(CLOCK_OF_CLOCK, NEXT(clock)(), CALLER); }

/* Programs reduce their processor times, which would show as other contents in a replay with checksums. */
EXPORT int getrusage(__rusage_who_t who, struct rusage *usage) {
  int result = NEXT(getrusage)(who, usage);
  if (result) return result;
  struct timeval *times[] = {&usage->ru_utime, &usage->ru_stime};
  for (int i = 0; i < 2; i++) {
    int64_t microseconds = unhang_reading(CLOCK_OF_USER_TIME + i, (int64_t)times[i]->tv_sec * 1000000 + times[i]->tv_usec, CALLER);
    *times[i] = (struct timeval){microseconds / 1000000, microseconds % 1000000};
  }
  return 0;
}
