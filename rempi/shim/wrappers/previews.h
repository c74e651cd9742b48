/* Keeps the start of received messages, for the view of a stopped replay. */
#pragma once
#include "../rank.h"
#include "datatypes.h"
#include "library.h"
#include "payload.h"
#include "type_contents.h"

static void copy_part(void *state, char *data, size_t length) {
  struct preview *preview = state;
  preview->length = length;
  memcpy(preview->data, data, length);
}

SLOW void take_preview(const struct payload *payload, int64_t bytes, uint64_t receive) {
  uint64_t stop_at = load(rank.shared->stop_at);
  bool will_be_shown = stop_at && receive >= stop_at && receive < stop_at + PREVIEWS;
  if (!will_be_shown || payload->type == MPI_DATATYPE_NULL) return;
  struct preview *preview = &rank.shared->previews[receive % PREVIEWS];
  char name[MPI_MAX_OBJECT_NAME];
  int length;
  MPI_Datatype element = element_of(payload->type);
  PMPI_Type_get_name(element, name, &length);
  *preview = (struct preview){.element_size = size_of(1, element)};
  snprintf(preview->element, sizeof preview->element, "%.*s", (int)sizeof preview->element - 1, name);
  int64_t capacity = size_of(payload->count, payload->type);
  if (bytes > capacity) bytes = capacity;
  if (bytes > PREVIEW_BYTES) bytes = PREVIEW_BYTES;
  if (read_payload(payload, bytes, copy_part, preview)) store(preview->receive, receive);
}
