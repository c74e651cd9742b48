/* In a replay for `unhang why`, tells the agent of the first call at each site that sends a NaN. */
#pragma once
#include "../rank.h"
#include "../ring.h"
#include "call.h"
#include "collective_buffers.h"
#include "datatypes.h"
#include "library.h"
#include "not_a_number.h"
#include "payload.h"
#include "state.h"
#include "type_contents.h"

enum { MOST_SITES_WITH_NAN = 64 };
static uint32_t sites_with_nan[MOST_SITES_WITH_NAN];
static unsigned site_with_nan_count; /* may count beyond the table */

static bool has_told_of(uint32_t site) {
  unsigned count = load(site_with_nan_count);
  for (unsigned i = 0; i < count && i < MOST_SITES_WITH_NAN; i++)
    if (load(sites_with_nan[i]) == site) return true;
  return false;
}

/* The parts of a complex number are looked at one by one. */
static size_t width_of_parts(MPI_Datatype element) {
  bool is_complex = element == MPI_C_FLOAT_COMPLEX || element == MPI_C_DOUBLE_COMPLEX || element == MPI_COMPLEX || element == MPI_DOUBLE_COMPLEX;
  if (element == MPI_DATATYPE_NULL) return 0;
  size_t width = is_complex ? (size_t)size_of(1, element) / 2 : floating_width(element);
  return width == 4 || width == 8 ? width : 0;
}

struct nan_search {
  size_t width;
  bool found;
};

static void search_part(void *state, char *data, size_t length) {
  struct nan_search *search = state;
  for (size_t at = 0; at + search->width <= length; at += search->width) search->found |= is_not_a_number(data + at, search->width);
}

static bool has_not_a_number(struct payload payload) {
  if (payload.count <= 0 || payload.type == MPI_DATATYPE_NULL) return false;
  struct nan_search search = {.width = width_of_parts(element_of(payload.type))};
  if (!search.width) return false;
  /* MPI may yet refuse the type for not being committed, and packing must not fail first. */
  payload.owns_type = false;
  keep_type(&payload);
  read_payload(&payload, size_of(payload.count, payload.type), search_part, &search);
  if (payload.owns_type) drop_type(&payload);
  return search.found;
}

/* It comes before MPI gets the data, so that no rank can pass the NaN on earlier. */
SLOW void look_at_sent(struct call *call, struct payload payload) {
  uint32_t site = site_of(call);
  if (has_told_of(site) || !has_not_a_number(payload)) return;
  unsigned place = __atomic_fetch_add(&site_with_nan_count, 1, __ATOMIC_RELAXED);
  if (place >= MOST_SITES_WITH_NAN) return;
  store(sites_with_nan[place], site);
  uint64_t number = call->number ?: load(mpi.operations) + 1;
  emit_note((struct event){.kind = EVENT_SENT_NAN, .call = call->name, .site = site, .thread = self.identity, .bytes = number});
}

SLOW void look_at_collective_input(struct call *call, const struct collective *collective) {
  struct span input = input_of(collective);
  for (int k = 0; k < input.count; k++)
    if (bytes_at(&input, k)) look_at_sent(call, block_at(&input, k));
  free(input.neighbors);
}

HOT bool watches_for_not_a_number(void) { return unlikely(rank.replaying) && rank.shared->watches_nan; }
