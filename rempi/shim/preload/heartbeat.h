/* Waits for the agent for as long as its heartbeat shows that it is working. */
#pragma once
#include "../rank.h"
#include "agent.h"
#include "system.h"

enum { AGENT_TIMEOUT_SECONDS = 5, PAUSE_MICROSECONDS = 100, FIRST_PROBE = NS / 20 };

struct agent_wait {
  uint64_t heartbeat;
  int64_t waited; /* since the heartbeat last changed */
  int64_t last;   /* the time of the last round; 0 before the first */
  int64_t probed; /* how long it had waited when it last asked whether the agent is dead */
};

static bool has_waited_enough(struct agent_wait *waiting) {
  if (agent_was_lost() || waiting->waited >= (int64_t)AGENT_TIMEOUT_SECONDS * NS) return true;
  if (waiting->waited < FIRST_PROBE + 2 * waiting->probed) return false;
  waiting->probed = waiting->waited;
  return agent_is_dead();
}

/* Waits a moment. Once the agent is dead or has stood still for too long, the rank runs on without it. */
static bool agent_lives(struct agent_wait *waiting) {
  if (!waiting->last) unhang_wake_agent();
  int saved = errno;
  unhang_sleep(PAUSE_MICROSECONDS);
  int64_t now = unhang_now();
  errno = saved;
  int64_t step = now - waiting->last;
  bool was_suspended = step >= NS; /* and perhaps the agent too */
  uint64_t heartbeat = load(rank.shared->heartbeat);
  if (heartbeat != waiting->heartbeat) waiting->waited = waiting->probed = 0;
  else if (!was_suspended) waiting->waited += step;
  waiting->heartbeat = heartbeat;
  waiting->last = now;
  if (!waiting->waited || !has_waited_enough(waiting)) return true;
  note_lost_agent();
  store(rank.shared->gave_up, 1);
  stop_recording();
  return false;
}
