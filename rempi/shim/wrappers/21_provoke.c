/* What a hunt needs: calls that are held up, and wildcard probes that found nothing. */
#include "wrappers.h"

/* A loop of failing polls makes the same calls again and again. This is true once for each, until a call gets into the journal. */
HOT bool first_since_last_call(struct novelty *novelty, uint64_t signature) {
  uint64_t bit = 1ull << signature % 64;
  if (novelty->after_call != self.calls) *novelty = (struct novelty){self.calls, 0};
  bool first = !(novelty->seen & bit);
  novelty->seen |= bit;
  return first;
}

/* MPI goes on meanwhile, as it may: messages arrive, and nonblocking collectives complete for the other ranks. */
static void hold_up(uint32_t microseconds) {
  enum { PAUSE = 100 };
  for (int64_t end = unhang_now() + microseconds * 1000LL; unhang_now() < end; unhang_sleep(PAUSE)) poll_library();
}

SLOW void delay_call(struct call *call) {
  static bool was_late;
  const struct delays *delays = &rank.shared->delays;
  if (self.depth > 1 || !rank.needed) return;
  int saved = errno;
  if (delays->late_by && load(mpi.calls) >= delays->late_after && !__atomic_exchange_n(&was_late, true, __ATOMIC_RELAXED)) hold_up(delays->late_by);
  if (delays->longest && first_since_last_call(&self.delayed, mix(KEY(call->caller), call->name))) hold_up(unhang_delay(site_of(call)));
  errno = saved;
}

SLOW void note_miss(struct call *call, int source, int tag, MPI_Comm comm) {
  enum { MOST_PER_CALLER = 1 << 16 };
  static struct map noted;
  uint64_t count = lookup(&noted, KEY(call->caller));
  if (count >= MOST_PER_CALLER) return;
  remember(&noted, KEY(call->caller), count + 1);
  uint8_t flags = (source == MPI_ANY_SOURCE ? FLAG_ANY_SOURCE : 0) | (tag == MPI_ANY_TAG ? FLAG_ANY_TAG : 0);
  struct event event = {EVENT_MISS, flags, call->name, site_of(call), comm_number(call, comm), self.identity, journal_peer(source), journal_tag(tag), self.failures};
  lock();
  emit_locked(event);
  unlock();
}
