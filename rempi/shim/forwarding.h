/* Makes the mpirun of Open MPI 4 pass unhang's variables to other hosts.
 *
 * It has three ways to be told of variables: -x on the line, -x in a file, and mca_base_env_list. Whichever we used would
 * replace the user's list, or fail the job for mixing two ways. So we add to the list that mpirun has read, inside mpirun. */
#pragma once
#include "rank.h"

/* The lists are arrays of NAME=value from malloc, and end in NULL. Returns the variable's place, or the end's. */
static size_t place_in_list(char **list, const char *name, size_t length) {
  size_t place = 0;
  while (list && list[place] && (strncmp(list[place], name, length) || list[place][length] != '=')) place++;
  return place;
}

static void add_unless_listed(char ***list, const char *name) {
  size_t place = place_in_list(*list, name, strlen(name));
  bool listed = *list && (*list)[place];
  const char *value = getenv(name);
  if (listed || !value) return;
  char **longer = realloc(*list, (place + 2) * sizeof *longer);
  if (!longer) return;
  if (asprintf(&longer[place], "%s=%s", name, value) < 0) longer[place] = NULL;
  longer[place + 1] = NULL;
  *list = longer;
}

/* The user's list may give the ranks an LD_PRELOAD of its own. */
static void keep_shim_preloaded(char **list) {
  const char *shim = getenv("UNHANG_PRELOAD");
  size_t place = place_in_list(list, "LD_PRELOAD", strlen("LD_PRELOAD"));
  char *both;
  if (!shim || !list || !list[place] || strstr(list[place], shim)) return;
  if (asprintf(&both, "%s:%s", list[place], shim) < 0) return;
  free(list[place]);
  list[place] = both;
}

static void add_our_variables(char ***list) {
  const char *wanted = getenv("UNHANG_FORWARD");
  char *names = wanted ? strdup(wanted) : NULL;
  for (char *rest = names; rest;) add_unless_listed(list, strsep(&rest, ","));
  free(names);
  keep_shim_preloaded(*list);
}

/* For mca_base_var_process_env_list_from_file, which mpirun always calls, for -x in files; next is Open MPI's own.
 * Beside mca_base_env_list, the result must stay empty. */
static int forward_beside_files(int (*next)(char ***), char ***list) {
  int failure = next ? next(list) : 0;
  if (!failure && !getenv("OMPI_MCA_mca_base_env_list")) add_our_variables(list);
  return failure;
}

/* For mca_base_var_process_env_list, which it calls for mca_base_env_list. */
static int forward_beside_env_list(int (*next)(char *, char ***), char *text, char ***list) {
  int failure = next ? next(text, list) : 0;
  if (!failure) add_our_variables(list);
  return failure;
}
