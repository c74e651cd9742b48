/* Keeps the start of received messages, and of what collectives read and write, for the view of a stopped replay. */
#pragma once
#include "../rank.h"
#include "datatypes.h"
#include "library.h"
#include "not_a_number.h"
#include "payload.h"
#include "stops.h"
#include "type_contents.h"

static void append_part(void *state, char *data, size_t length) {
  struct preview *preview = state;
  if (length > PREVIEW_BYTES - preview->length) length = PREVIEW_BYTES - preview->length;
  memcpy(preview->data + preview->length, data, length);
  preview->length += length;
}

static struct preview empty_preview(MPI_Datatype element) {
  char name[MPI_MAX_OBJECT_NAME];
  int length;
  PMPI_Type_get_name(element, name, &length);
  struct preview preview = {.element_size = size_of(1, element)};
  snprintf(preview.element, sizeof preview.element, "%.*s", (int)sizeof preview.element - 1, name);
  return preview;
}

SLOW void take_preview(const struct payload *payload, int64_t bytes, uint64_t receive) {
  uint64_t stop_at = load(rank.shared->stop_at);
  bool will_be_shown = (stop_at && receive >= stop_at && receive < stop_at + PREVIEWS) || call_stop_is_near();
  if (!will_be_shown || payload->type == MPI_DATATYPE_NULL) return;
  struct preview *preview = &rank.shared->previews[receive % PREVIEWS];
  *preview = empty_preview(element_of(payload->type));
  int64_t capacity = size_of(payload->count, payload->type);
  if (bytes > capacity) bytes = capacity;
  if (bytes > PREVIEW_BYTES) bytes = PREVIEW_BYTES;
  if (read_payload(payload, bytes, append_part, preview)) store(preview->number, receive);
}

/* The blocks of a collective's buffer, on their way into a preview. */
struct buffer_reading {
  struct buffer_preview preview;
  size_t floating_width; /* 0 for elements that have no NaN */
  int64_t done;          /* bytes */
};

static void read_part(void *state, char *data, size_t length) {
  struct buffer_reading *reading = state;
  size_t width = reading->floating_width;
  append_part(&reading->preview.start, data, length);
  for (size_t at = 0; width && at + width <= length && !reading->preview.first_nan; at += width)
    if (is_not_a_number(data + at, width)) reading->preview.first_nan = (reading->done + at) / width + 1;
  reading->done += length;
}

/* MPI may yet refuse the block's type for not being committed, and packing must not fail first. */
static bool read_block(struct payload block, int64_t bytes, struct buffer_reading *reading) {
  block.owns_type = false;
  keep_type(&block);
  bool readable = read_payload(&block, bytes, read_part, reading);
  if (block.owns_type) drop_type(&block);
  return readable;
}

/* It reads no further than the blocks have one kind of element, and can be read. None is empty. */
SLOW struct buffer_preview preview_of_blocks(const struct payload *blocks, int count) {
  enum { SEARCHED_FOR_NAN = 1 << 20 };
  struct buffer_reading reading = {0};
  if (!count) return reading.preview;
  MPI_Datatype element = element_of(blocks[0].type);
  reading.preview.start = empty_preview(element);
  reading.floating_width = floating_width(element);
  int64_t wanted = reading.floating_width ? SEARCHED_FOR_NAN : PREVIEW_BYTES;
  bool goes_on = true;
  for (const struct payload *block = blocks; block < blocks + count; block++) {
    int64_t bytes = size_of(block->count, block->type);
    int64_t left = wanted - reading.done;
    reading.preview.bytes += bytes;
    goes_on = goes_on && left > 0 && element_of(block->type) == element && read_block(*block, bytes < left ? bytes : left, &reading);
  }
  return reading.preview;
}

/* It takes the place of the oldest. */
SLOW void publish_preview(struct buffer_preview preview, uint64_t operation, bool is_result) {
  static unsigned published;
  struct buffer_preview *place = &rank.shared->buffer_previews[__atomic_fetch_add(&published, 1, __ATOMIC_RELAXED) % BUFFER_PREVIEWS];
  __atomic_exchange_n(&place->start.number, 0, __ATOMIC_SEQ_CST);
  preview.is_result = is_result;
  *place = preview;
  store(place->start.number, operation);
}
