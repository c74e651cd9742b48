/* Where a replay is to stop: at a receive, or at a point among its calls. See struct call_stop. */
#pragma once
#include "../rank.h"
#include "call.h"
#include "state.h"

/* A place at which a thread can stop. */
struct stopping_place {
  uint64_t point, thread_point;
  uint64_t last_receive; /* that the call has completed, or 0 */
  bool is_nested;        /* in a callback from another call */
};

HOT uint64_t point_before(uint64_t number) { return 2 * number; }
HOT uint64_t point_after(uint64_t number) { return 2 * number + 1; }

static struct stopping_place place_before(const struct call *call) {
  return (struct stopping_place){point_before(load(mpi.operations) + 1), point_before(call->earlier_calls + 1), 0, call->outer};
}

static struct stopping_place place_after(const struct call *call) {
  return (struct stopping_place){point_after(call->number), point_after(call->earlier_calls + 1), call->last_receive, call->outer};
}

HOT bool has_call_stop(void) { return load(rank.shared->call_stop.point) || load(rank.shared->call_stop.thread_point); }

/* A nested call has a higher number than the one around it, and returns first. It must not take that one's stop. */
static bool has_reached(uint64_t point, uint64_t stop, bool is_nested) { return stop && (is_nested ? point == stop : point >= stop); }

static bool meets_a_stop(const struct stopping_place *place) {
  struct call_stop *stop = &rank.shared->call_stop;
  if (has_reached(place->last_receive, load(rank.shared->stop_at), false)) return true;
  if (has_reached(place->point, load(stop->point), place->is_nested)) return true;
  return has_reached(place->thread_point, load(stop->thread_point), place->is_nested) && load(stop->thread) == self.identity;
}

/* The agent sets one kind of stop and then clears another. One look may miss both, but then the next sees the new one. */
static bool must_stop(const struct stopping_place *place) { return meets_a_stop(place) || meets_a_stop(place); }

/* Whether a stop among the calls comes so soon that the user may want to see the data of this one. */
static bool call_stop_is_near(void) {
  enum { OPERATIONS_AHEAD = 64 };
  uint64_t point = load(rank.shared->call_stop.point);
  return point && point <= point_after(load(mpi.operations) + OPERATIONS_AHEAD);
}

/* On its way to a receive, a rank may come to rest in any collective. */
HOT bool stop_is_near(void) {
  if (likely(!rank.replaying)) return false;
  uint64_t stop_at = load(rank.shared->stop_at);
  return call_stop_is_near() || (stop_at && stop_at <= load(mpi.receives) + 1);
}
