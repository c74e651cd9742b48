/* Finds out which message a pending wildcard has taken. In a hung job the match
 * that matters is often one whose request never completes for the program. */
#pragma once
#include "../rank.h"
#include "gate.h"
#include "journal.h"
#include "library.h"
#include "operation.h"
#include "request_status.h"
#include "requests.h"

/* The receives whose match is unknown. The list belongs to whoever is inside the gate. */
static struct request *oldest_watched, *newest_watched;
static uint64_t watched_count;

HOT void watch(struct request *request) {
  request->watched = true;
  watched_count++;
  request->previous = newest_watched;
  request->next = NULL;
  if (newest_watched) newest_watched->next = request;
  else oldest_watched = request;
  newest_watched = request;
}

HOT void unwatch(struct request *request) {
  if (!request->watched) return;
  request->watched = false;
  watched_count--;
  if (request->previous) request->previous->next = request->next;
  else oldest_watched = request->next;
  if (request->next) request->next->previous = request->previous;
  else newest_watched = request->previous;
}

static bool could_take(const struct operation *wildcard, uint32_t comm, int source, int tag) {
  bool source_fits = wildcard->peer == PEER_ANY || wildcard->peer == source;
  bool tag_fits = wildcard->tag == TAG_ANY || wildcard->tag == tag;
  return wildcard->comm == comm && source_fits && tag_fits;
}

static void check_wildcard(struct request *request) {
  struct operation *receive = &request->operation;
  if (peek_completes(request)) return;
  if (is_unmatched_receive(receive)) {
    MPI_Status status;
    if (!get_status(request, &status)) return;
    unwatch(request);
    if (!receive->matched) journal_outcome(receive, (struct ending){EVENT_MATCH, .status = &status});
  } else if (!has_finished(request)) {
    return;
  }
  if (!request->abandoned) return;
  journal_outcome(receive, (struct ending){EVENT_DONE, .flags = FLAG_IDLE});
  free_handles(request);
  recycle(request);
}

/* Checks the wildcards that were posted before later and could have taken its message, or with NULL all. */
SLOW void check_wildcards_before(const struct operation *later, int source, int tag) {
  enum { MOST_CHECKS = 64 };
  static __thread bool checking; /* MPI may call back into the program, and that into MPI */
  if (checking) return;
  checking = true;
  enter_gate();
  int visited = 0;
  for (struct request *request = oldest_watched, *next; request; request = next) {
    bool far_enough = later && (visited == MOST_CHECKS || request->operation.number >= later->number);
    if (far_enough) break;
    visited++;
    next = request->next;
    if (!later || could_take(&request->operation, later->comm, source, tag)) check_wildcard(request);
  }
  leave_gate();
  checking = false;
}

static void check_wildcards(void) {
  if (oldest_watched) check_wildcards_before(NULL, 0, 0);
}
