/* The frames of the program that led to an MPI call. */
#pragma once

enum { PATH_FRAMES = 64, MOST_VISITS = 1024 };

struct call_path {
  int length, visited;
  uint32_t frames[PATH_FRAMES]; /* their sites, innermost first */
};

static void python_path(struct call_path *path);

/* Returns whether frames further out are wanted. A recursion counts as one round of it, so that paths stay few. */
static bool extend_path(struct call_path *path, uint32_t frame) {
  int at = 0;
  while (at < path->length && path->frames[at] != frame) at++;
  path->frames[at] = frame;
  path->length = at + 1;
  return rank.shared->call_paths && path->length < PATH_FRAMES && ++path->visited < MOST_VISITS;
}
