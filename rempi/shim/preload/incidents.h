/* Tells the agent what has taken a rank off its way. */
#pragma once
#include "../rank.h"

/* The ring is not guarded against MPI's own threads. */
HOT bool may_note_incident(void) { return rank.recording && !self.foreign; }

HOT bool is_main_thread(void) { return self.slot && !self.identity; }

static void note_incident(enum incident_kind kind, struct event event, const char *name) {
  event.kind = EVENT_INCIDENT;
  event.peer = kind;
  int saved = errno;
  if (may_note_incident()) unhang_emit_with_data(event, name, strlen(name));
  errno = saved;
}
