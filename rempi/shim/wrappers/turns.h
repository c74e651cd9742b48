/* Threads that use the same peer and tag race without any wildcard. Their
 * postings are counted per channel, and replay makes each wait for its count.
 * One count for the whole rank would deadlock a program that calls MPI while it
 * holds a lock of its own. */
#pragma once
#include "../rank.h"
#include "../ring.h"
#include "call.h"
#include "held.h"
#include "progress.h"
#include "state.h"

enum { CHANNEL_BUCKETS = 1024 };

static struct {
  uint64_t postings[2][CHANNEL_BUCKETS]; /* of sends, and of receives */
  uint64_t receives;                     /* all of them: a posted wildcard competes with every other */
  uint32_t wildcards;
} turns;

static uint64_t *turn_counter(bool receives, int peer, int tag) {
  if (receives && (peer == PEER_ANY || tag == TAG_ANY)) return &turns.receives;
  return &turns.postings[receives][mix(mix(1, peer), tag) % CHANNEL_BUCKETS];
}

static bool turn_has_come(const struct choice *turn, uint64_t *counter) {
  if (load(*counter) < (uint64_t)turn->value) return false;
  bool wildcards_come_first = (int32_t)(load(turns.wildcards) - turn->b) < 0;
  return !wildcards_come_first;
}

SLOW void wait_for_turn(struct call *call, bool receives, int peer, int tag) {
  const struct choice *turn = unhang_peek_at(LANE_TURNS, call->earlier_calls);
  if (!turn) return;
  uint64_t *counter = turn_counter(receives, peer, tag);
  while (rank.replaying && !turn_has_come(turn, counter)) drive_progress();
  consume(LANE_TURNS);
}

HOT void await_turn(struct call *call, bool receives, int peer, int tag) {
  if (unlikely(rank.replaying && rank.shared->recorded_turns)) wait_for_turn(call, receives, peer, tag);
}

SLOW void count_turn(struct call *call, bool receives, int peer, int tag) {
  uint64_t *counter = turn_counter(receives, peer, tag);
  record_choice(LANE_TURNS, (struct choice){*counter, call->earlier_calls, receives ? turns.wildcards : 0});
  if (counter == &turns.receives) store(turns.wildcards, turns.wildcards + 1);
  else store(*counter, *counter + 1);
  if (receives) store(turns.receives, turns.receives + 1);
  store(mpi.turns, mpi.turns + 1);
  release_held_if_due();
}

/* Inside the gate, after posting. */
HOT void take_turn(struct call *call, bool receives, int peer, int tag) {
  if (unlikely(concurrent())) count_turn(call, receives, peer, tag);
}
