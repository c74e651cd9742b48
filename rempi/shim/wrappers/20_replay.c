/* What replay does to receives and polls: pin, hold back, and fail on purpose. */
#include "wrappers.h"

#include <linux/futex.h>

static void poll_library(void) {
  int found;
  if (mpi.polled != MPI_COMM_NULL) real.Iprobe(MPI_ANY_SOURCE, UNUSED_TAG, mpi.polled, &found, MPI_STATUS_IGNORE);
}

/* One round of any wait inside the shim. Peers may need this rank's library to move their data. */
static void drive_progress(void) {
  poll_library();
  if (mpi.first_held) release_held();
  sched_yield();
}

static bool may_release(void) { return record_ended() || load(rank.shared->unhold); }

SLOW void await_release(void) {
  while (!may_release()) drive_progress();
  release_held();
}

SLOW void leave_record(const char *how) {
  unhang_emit_with_data((struct event){.kind = EVENT_WARNING, .flags = FLAG_FAILED, .thread = self.identity}, how, strlen(how));
}

/* Narrows source and tag to the recorded match. It returns one of MATCH_NEVER, MATCH_CANCELLED and MATCH_AS_POSTED. */
HOT int pin(int *source, int *tag) {
  const struct choice *match = unlikely(rank.replaying) ? unhang_peek(LANE_MATCHES) : NULL;
  if (!match) return MATCH_AS_POSTED;
  int outcome = match->a < MATCH_AS_POSTED ? match->a : MATCH_AS_POSTED;
  if (*source == MPI_ANY_SOURCE && match->a >= 0) *source = match->a;
  if (*tag == MPI_ANY_TAG && match->b >= 0) *tag = match->b;
  consume(LANE_MATCHES);
  return outcome;
}

static int post_stand_in(struct request *request, int source, int tag) {
  struct payload *payload = &request->operation.payload;
  request->replaced = mpi.has_stand_ins = true;
  return COUNTED(Irecv, payload->buffer, payload->count, payload->type, source, tag, request->comm, &request->stand_in);
}

/* A receive that took no message in the record must take none now. Inside the gate. */
SLOW void hold(struct request *request, int outcome) {
  struct request **end = &mpi.first_held;
  while (*end) end = &(*end)->next_held;
  *end = request;
  request->next_held = NULL;
  request->held = true;
  request->doomed = outcome == MATCH_CANCELLED;
  store(rank.shared->held, rank.shared->held + !request->doomed);
}

static void stop_holding(struct request *request) {
  struct request **link = &mpi.first_held;
  while (*link != request) link = &(*link)->next_held;
  *link = request->next_held;
  request->held = false;
  store(rank.shared->held, rank.shared->held - !request->doomed);
}

/* With 0, those of every communicator. */
static void release_held_on(uint32_t comm) {
  enter_gate();
  for (struct request *request = mpi.first_held, *next; request; request = next) {
    next = request->next_held;
    if (request->doomed || (comm && request->operation.comm != comm)) continue;
    stop_holding(request);
    post_stand_in(request, posted_source(&request->operation), posted_tag(&request->operation));
  }
  leave_gate();
}

SLOW void release_held(void) {
  if (may_release()) release_held_on(0);
}

/* The stand-in is a receive that nothing can match, so that its cancellation is real. */
static int cancel_held(struct request *request) {
  stop_holding(request);
  request->replaced = mpi.has_stand_ins = true;
  real.Irecv(NULL, 0, MPI_BYTE, 0, UNUSED_TAG, mpi.alone, &request->stand_in);
  return real.Cancel(&request->stand_in);
}

/* After MUST_SUCCEED, the lane's next choice is the first completion. */
SLOW enum verdict recorded_verdict(bool blocks) {
  const struct choice *poll;
  while ((poll = unhang_peek(LANE_POLLS))) {
    if (!blocks && self.failures < (uint64_t)poll->value) break;
    if (poll->a != POLL_NO_COMPLETION) return MUST_SUCCEED;
    record_choice(LANE_POLLS, *poll);
    consume(LANE_POLLS);
    self.failures = 0;
  }
  if (!poll && (blocks || may_release())) {
    await_release();
    return RUN_FREE;
  }
  if (poll) store(self.slot->replayed, self.slot->replayed + 1);
  if (!poll) drive_progress();
  else if (self.failures % 1024 == 1023) poll_library();
  return MUST_FAIL;
}

HOT enum verdict poll_verdict(bool blocks) { return unlikely(rank.replaying) ? recorded_verdict(blocks) : RUN_FREE; }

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
    self.streak.count = self.streak.described_count = 0;
    return false;
  }
  if (++self.streak.count < LONG_STREAK) {
    if (self.streak.count == 1) self.streak.since = ticks();
    if (self.streak.count & (self.streak.count - 1) || ticks() - self.streak.since < SLOW_STREAK_TICKS) return false;
    self.streak.count = LONG_STREAK;
  }
  if (self.streak.count % 4096 == LONG_STREAK) look_at_wildcards();
  for (int i = 0; i < self.streak.described_count; i++)
    if (self.streak.described[i] == signature) return false;
  if (self.streak.described_count == ROOM) return false;
  self.streak.described[self.streak.described_count++] = signature;
  return true;
}

SLOW void describe_wait(struct call *call, uint32_t comm, int peer, int tag, uint8_t flags) {
  struct event event = {EVENT_WAITING, flags | (call->open ? 0 : FLAG_RETURNS), call->name, site_of(call), comm, self.identity, peer, tag, .ticks = ticks()};
  lock();
  emit_locked(event);
  unlock();
}

static void describe_awaited(const struct operation *operation) {
  lock();
  emit_locked((struct event){.kind = EVENT_AWAITS, .thread = self.identity, .back = mpi.operations - operation->number + 1});
  unlock();
}

/* Ends a poll that only sets a flag. */
static void flag_polled(struct call *call, uint32_t comm, enum verdict verdict, bool succeeded) {
  if (!succeeded) {
    if (poll_failed(mix(KEY(call->caller), comm))) describe_wait(call, comm, PEER_NONE, 0, 0);
    return;
  }
  if (verdict == MUST_SUCCEED) consume(LANE_POLLS);
  poll_succeeded(POLL_WHOLE, false);
  enter_call(call, comm, 0, FLAG_RETURNS);
}

SLOW void stop_if_asked(uint64_t last_receive) {
  enum { HURRIED_PAUSE = 200000, RESTING_PAUSE = 100000000 };
  struct shared *shared = rank.shared;
  int saved = errno;
  for (bool stopped = false; rank.replaying; stopped = true) {
    uint32_t wake = load(shared->wake);
    uint64_t stop_at = load(shared->stop_at);
    if (!stop_at || last_receive < stop_at) {
      if (stopped) __atomic_compare_exchange_n(&shared->stopped, &(uint64_t){last_receive}, 0, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
      break;
    }
    if (load(shared->stopped) < last_receive) store(shared->stopped, last_receive);
    for (int i = 0; i < 4; i++) poll_library();
    syscall(SYS_futex, &shared->wake, FUTEX_WAIT, wake, &(struct timespec){.tv_nsec = load(shared->hurry) ? HURRIED_PAUSE : RESTING_PAUSE}, NULL, 0);
  }
  errno = saved;
}
