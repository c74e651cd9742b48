/* The frames of the program that led to a call. */
#pragma once
#include "../rank.h"
#include "sites.h"

enum { PATH_FRAMES = 64, MOST_VISITS = 1024 };

struct call_path {
  int length, visited;
  int kept; /* the frames up to the first that may be the user's */
  uint32_t frames[PATH_FRAMES]; /* their sites, innermost first */
};

/* A library may call back code that calls the library again. That is no recursion which could drop the callback. */
static void keep_next_frame(struct call_path *path) {
  if (!path->kept) path->kept = path->length + 1;
}

/* Returns whether frames further out are wanted. A recursion counts as one round of it, so that paths stay few. */
static bool extend_path(struct call_path *path, uint32_t frame) {
  int at = path->kept ? path->kept - 1 : 0;
  while (at < path->length && path->frames[at] != frame) at++;
  path->frames[at] = frame;
  path->length = at + 1;
  if (!rank.shared->call_paths || path->length >= PATH_FRAMES) return false;
  path->visited++;
  return path->visited < MOST_VISITS;
}

/* Returns 0 for an empty path. */
static uint32_t site_of_path(const struct call_path *path) {
  if (!path->length) return 0;
  uint32_t site = path->frames[path->length - 1];
  for (int i = path->length - 2; i >= 0; i--) site = site_within(site, path->frames[i]);
  return site;
}
