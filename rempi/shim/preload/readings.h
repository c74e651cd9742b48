/* Puts clock readings into the record. Repeats of one are only counted. */
#pragma once
#include "../rank.h"
#include "../ring.h"

enum {
  CLOCK_BITS = 5, /* of a choice's b; the repeats before the reading stand above them */
  NO_CLOCK = (1 << CLOCK_BITS) - 1,
  MOST_REPEATS = (1 << 26) - 1,
};

/* A repeated reading moves by a nanosecond where the clock can show that, so that no interval is zero. */
HOT int64_t repeat_reading(int clock) {
  bool counts_nanoseconds = clock < CLOCK_OF_GETTIMEOFDAY || clock == CLOCK_OF_WTIME;
  self.clocks.repeats++;
  if (counts_nanoseconds) self.clocks.last[clock]++;
  return self.clocks.last[clock];
}

static int64_t fresh_reading(int clock, int64_t value) {
  record_choice(LANE_CLOCKS, (struct choice){value, self.calls, self.clocks.repeats << CLOCK_BITS | clock});
  self.clocks.repeats = 0;
  if (clock == NO_CLOCK) return 0;
  self.clocks.last[clock] = value;
  return value;
}

/* Failed polls and repeated readings are otherwise recorded with the choice that ends them. */
static void flush_counts(void) {
  if (!rank.recording || !self.slot) return;
  if (self.clocks.repeats) fresh_reading(NO_CLOCK, 0);
  if (self.failures) record_choice(LANE_POLLS, (struct choice){self.failures, POLL_NO_COMPLETION, 0});
  self.failures = 0;
}
