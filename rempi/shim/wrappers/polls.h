/* Polls, such as MPI_Test and MPI_Iprobe. The record counts how often they
 * failed before one succeeded, and replay makes them fail as often. */
#pragma once
#include "../rank.h"
#include "../ring.h"
#include "call.h"
#include "held.h"
#include "journal.h"
#include "library.h"
#include "progress.h"
#include "record.h"
#include "stepping.h"
#include "wildcards.h"

enum verdict { RUN_FREE, MUST_FAIL, MUST_SUCCEED };

/* After MUST_SUCCEED, the lane's next choice is the first completion. */
SLOW enum verdict recorded_verdict(bool blocks) {
  const struct choice *poll;
  while ((poll = unhang_peek(LANE_POLLS))) {
    bool failures_are_left = self.failures < (uint64_t)poll->value;
    if (!blocks && failures_are_left) {
      store(self.slot->replayed, self.slot->replayed + 1);
      if (self.failures % 1024 == 1023) poll_library();
      return MUST_FAIL;
    }
    if (poll->a != POLL_NO_COMPLETION) return MUST_SUCCEED;
    record_choice(LANE_POLLS, *poll);
    consume(LANE_POLLS);
    self.failures = 0;
  }
  /* No later poll of this thread succeeded in the record. */
  if (blocks || may_release()) {
    await_release();
    return RUN_FREE;
  }
  drive_progress();
  return MUST_FAIL;
}

/* Only here does a poll learn whether it is the call before which the replay stops. One that blocks has been past that place. */
HOT enum verdict poll_verdict(const struct call *call, bool blocks) {
  if (likely(!rank.replaying)) return RUN_FREE;
  enum verdict verdict = recorded_verdict(blocks);
  if (!blocks && verdict != MUST_FAIL) stop_before(call);
  return verdict;
}

HOT void poll_succeeded(int index, bool with_next) {
  record_choice(LANE_POLLS, (struct choice){self.failures, index, with_next});
  self.failures = 0;
}

/* Counts a failed poll. It returns true once for each poll of a loop that has
 * gone on for a while, and the caller then says what that poll waits for. */
HOT bool poll_failed(uint64_t signature) {
  enum { LONG_STREAK = 64, SLOW_STREAK_TICKS = 1 << 23, ROOM = sizeof self.streak.described / sizeof *self.streak.described };
  self.failures++;
  store(self.slot->failed_polls, self.slot->failed_polls + 1);
  if (self.streak.after_call != self.calls) {
    self.streak.after_call = self.calls;
    self.streak.count = 0;
    self.streak.described_count = 0;
    return false;
  }
  self.streak.count++;
  if (self.streak.count < LONG_STREAK) {
    if (self.streak.count == 1) self.streak.since = ticks();
    bool is_power_of_two = !(self.streak.count & (self.streak.count - 1));
    bool is_slow = is_power_of_two && ticks() - self.streak.since >= SLOW_STREAK_TICKS;
    if (!is_slow) return false;
    self.streak.count = LONG_STREAK;
  }
  if (self.streak.count % 4096 == LONG_STREAK) check_wildcards();
  for (int i = 0; i < self.streak.described_count; i++)
    if (self.streak.described[i] == signature) return false;
  if (self.streak.described_count == ROOM) return false;
  self.streak.described[self.streak.described_count++] = signature;
  return true;
}

/* A loop of failing polls makes the same calls again and again. This is true once for each, until a call gets into the journal. */
HOT bool first_since_last_call(struct seen_polls *polls, uint64_t signature) {
  uint64_t bit = 1ull << signature % 64;
  if (polls->after_call != self.calls) *polls = (struct seen_polls){.after_call = self.calls};
  bool first = !(polls->seen & bit);
  polls->seen |= bit;
  return first;
}

/* Ends a poll that only sets a flag. */
static void flag_polled(struct call *call, uint32_t comm, enum verdict verdict, bool succeeded) {
  if (!succeeded) {
    bool keeps_failing = poll_failed(mix(KEY(call->caller), comm));
    if (keeps_failing) describe_wait(call, comm, PEER_NONE, 0, 0);
    return;
  }
  if (verdict == MUST_SUCCEED) consume(LANE_POLLS);
  poll_succeeded(POLL_WHOLE, false);
  enter_call(call, comm, 0, FLAG_RETURNS);
}
