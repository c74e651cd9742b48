/* Follows the latest exception of the main thread from one MPI call to the next. A destructor or a handler that
 * calls MPI while only its own rank has an exception is a common way into a hang. */
#pragma once
#include "../rank.h"
#include "incidents.h"

/* A thread's exceptions, by the C++ ABI. */
struct cxx_exceptions {
  void *being_handled;
  unsigned in_flight;
};

enum exception_stage { NO_EXCEPTION, EXCEPTION_UNTOLD, EXCEPTION_TOLD, EXCEPTION_OVER };

static struct {
  enum exception_stage stage;
  uint32_t site;
  char type[128];
  const struct cxx_exceptions *cxx; /* NULL for one of Python's */
  bool python_has_it;               /* as seen during this MPI call */
} exception;

static void begin_exception(uint32_t site, const char *type, const struct cxx_exceptions *cxx) {
  exception.stage = EXCEPTION_UNTOLD;
  exception.site = site;
  exception.cxx = cxx;
  *stpncpy(exception.type, type, sizeof exception.type - 1) = 0;
}

SLOW void follow_exception(void) {
  if (!is_main_thread()) return;
  bool lasts = exception.cxx ? exception.cxx->in_flight || exception.cxx->being_handled : exception.python_has_it;
  exception.python_has_it = false;
  struct event event = {.site = exception.site};
  if (exception.stage == EXCEPTION_OVER) {
    exception.stage = NO_EXCEPTION;
    note_incident(INCIDENT_NO_EXCEPTION, (struct event){0}, "");
  } else if (!lasts) {
    exception.stage = EXCEPTION_OVER;
    note_incident(INCIDENT_EXCEPTION_OVER, event, exception.type);
  } else if (exception.stage == EXCEPTION_UNTOLD) {
    exception.stage = EXCEPTION_TOLD;
    note_incident(INCIDENT_EXCEPTION, event, exception.type);
  }
}
