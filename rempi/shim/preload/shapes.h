/* The shapes that the agent knows. When there are too many, as with sizes or tags that
 * never repeat, all are forgotten, and those that come again are defined again. */
#pragma once
#include "../rank.h"
#include "../ring.h"
#include "records.h"

enum { SHAPE_PLACES = 2 * MOST_SHAPES, MOST_ARGUMENT_BYTES = 1 << 20 };

static struct {
  struct shape all[MOST_SHAPES];
  uint16_t places[SHAPE_PLACES]; /* by hash: one more than a shape's number */
  uint32_t count;
  size_t argument_bytes; /* that the agent keeps for them */
} shapes;

/* It equals no event. */
static struct shape no_shape = {.event.what = UINT64_MAX, .successor = &no_shape};

static void forget_shapes(void) {
  if (shapes.count) memset(shapes.places, 0, sizeof shapes.places);
  shapes.count = 0;
  shapes.argument_bytes = 0;
  rank.latest = no_shape.successor = &no_shape;
}

/* Where the event's shape is listed, or would be. */
static uint16_t *place_of_shape(const struct packed_event *e) {
  uint64_t hash = mix(e->what, e->back << 16) + mix(e->envelope, e->bytes << 8) + mix(e->owner + e->count, e->arguments + e->ending);
  hash = mix(0, hash);
  for (;; hash++) {
    uint16_t *place = &shapes.places[hash % SHAPE_PLACES];
    if (!*place || is_same_event(&shapes.all[*place - 1].event, *e)) return place;
  }
}

SLOW struct shape *define_shape(const struct packed_event *event, const struct arguments *arguments) {
  if (shapes.count == MOST_SHAPES || shapes.argument_bytes > MOST_ARGUMENT_BYTES) forget_shapes();
  struct shape *shape = &shapes.all[shapes.count];
  *shape = (struct shape){.event = *event, .successor = &no_shape, .number = shapes.count};
  shapes.count++;
  *place_of_shape(event) = shapes.count;
  for (int i = 0; arguments && i < arguments->count; i++) {
    const struct argument *argument = &arguments->list[i];
    write_data(argument, sizeof *argument);
    write_data(argument->contents, argument->length);
    shapes.argument_bytes += argument->length;
  }
  write_record(RECORD_SHAPE, shape->number, event, sizeof *event);
  return shape;
}

/* For an event that is not the one that followed last time. */
struct shape *unhang_find_shape(const struct packed_event *event, const struct arguments *arguments) {
  uint16_t place = *place_of_shape(event);
  struct shape *shape = place ? &shapes.all[place - 1] : define_shape(event, arguments);
  rank.latest->successor = shape;
  /* Between a loop and what follows it, there may have been a long computation. */
  if (!shape->stamps_due && (uint8_t)event->what == EVENT_ENTER) shape->stamps_due = 1;
  return shape;
}
