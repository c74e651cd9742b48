/* Chooses the calls that a hunt holds up. */
#pragma once
#include "../rank.h"

/* By site at which delays are aimed: one more than the calls made there. */
static struct map aimed_sites;

static void aim_at(uint32_t site, uint64_t place) {
  const struct delays *delays = &rank.shared->delays;
  bool aimed = !delays->place_count;
  for (uint32_t i = 0; i < delays->place_count && i < DELAY_PLACES; i++) aimed |= delays->places[i] == place;
  lock();
  if (delays->longest && aimed) map_put(&aimed_sites, site, 1);
  unlock();
}

/* With the lock held. */
static void aim_as_at(uint32_t site, uint32_t frame) {
  if (map_get(&aimed_sites, frame)) map_put(&aimed_sites, site, 1);
}

/* Some sites of a rank are slow. Their delays get rarer as calls go on, so that a long loop has few, at any depth. */
uint32_t unhang_delay(uint32_t site) {
  const struct delays *delays = &rank.shared->delays;
  uint64_t hash = mix(mix(1, delays->seed), site);
  if (hash % delays->odds) return 0;
  lock();
  uint64_t call = map_get(&aimed_sites, site);
  if (call) map_put(&aimed_sites, site, call + 1);
  unlock();
  if (!call) return 0;
  hash = mix(hash, call);
  bool is_delayed = hash % (call + 1) < 2;
  if (!is_delayed) return 0;
  return delays->longest >> mix(hash, 1) % 4;
}
