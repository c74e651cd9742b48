/* Writes a datatype's signature, the predefined types that it holds in their order, such as "2*(MPI_INT, 3*MPI_DOUBLE)". */
#pragma once
#include "../rank.h"
#include "library.h"
#include "type_contents.h"

enum { LONGEST_SIGNATURE = 4096, MOST_MEMBERS = 4096, DEEPEST_TYPE = 64 };

/* Some repeats of a predefined type, or of a list in parentheses. */
struct run {
  MPI_Count repeats;
  char *unit; /* to be freed; NULL if it is not known */
};

static const struct run unknown_run = {1, NULL};

static MPI_Count type_size(MPI_Datatype type) {
  MPI_Count size = 0;
  PMPI_Type_size_x(type, &size);
  return size;
}

static void print_run(FILE *text, struct run run) {
  if (run.repeats != 1) fprintf(text, "%lld*", (long long)run.repeats);
  fputs(run.unit ?: "?", text);
}

static struct run run_of_predefined(MPI_Datatype type) {
  char name[MPI_MAX_OBJECT_NAME + 1] = "";
  PMPI_Type_get_name(type, name, &(int){0});
  bool is_standard = !strncmp(name, "MPI_", 4) && !strchr(name, ' ');
  return (struct run){1, is_standard ? strdup(name) : NULL};
}

/* Joins the runs of a struct's members, and frees them. Members in a row that have one type are one run. */
static struct run join_runs(struct run *runs, int count) {
  int joined = 0;
  for (int i = 0; i < count; i++) {
    struct run *last = joined ? &runs[joined - 1] : NULL;
    if (last && last->unit && runs[i].unit && !strcmp(last->unit, runs[i].unit)) {
      last->repeats += runs[i].repeats;
      free(runs[i].unit);
    } else {
      runs[joined++] = runs[i];
    }
  }
  if (joined == 1) return runs[0];
  char *list = NULL;
  size_t length = 0;
  FILE *text = open_memstream(&list, &length);
  for (int i = 0; i < joined; i++) {
    if (text) fputs(i ? ", " : "(", text);
    if (text) print_run(text, runs[i]);
    free(runs[i].unit);
  }
  if (text) fputs(")", text);
  if (text && !fclose(text) && length <= LONGEST_SIGNATURE) return (struct run){1, list};
  free(list);
  return unknown_run;
}

/* How many of its i-th type a derived type holds. Every constructor but that of a struct repeats one type. */
static MPI_Count repeats_in(MPI_Datatype type, const struct constructor *c, int i) {
  MPI_Count size = type_size(c->types[i]);
  if (!size) return 0;
  if (c->n.types == 1) return type_size(type) / size;
  return c->n.counts ? c->counts[1 + i] : c->integers[1 + i];
}

/* For a type that is not empty. */
static struct run run_of(MPI_Datatype type, int depth) {
  struct constructor c;
  if (depth > DEEPEST_TYPE) return unknown_run;
  if (!read_constructor(type, &c)) return c.n.types ? unknown_run : run_of_predefined(type);
  struct run *runs = c.n.types <= MOST_MEMBERS ? malloc(c.n.types * sizeof *runs) : NULL;
  int count = 0;
  for (int i = 0; runs && i < c.n.types; i++) {
    MPI_Count repeats = repeats_in(type, &c, i);
    if (!repeats) continue;
    runs[count] = run_of(c.types[i], depth + 1);
    runs[count++].repeats *= repeats;
  }
  struct run whole = count ? join_runs(runs, count) : unknown_run;
  free(runs);
  drop_constructor(&c);
  return whole;
}

/* The text is to be freed. It is NULL when memory has run out. */
static char *signature_of(MPI_Datatype type, MPI_Count size) {
  if (!size) return strdup("()");
  char *signature = NULL;
  size_t length;
  FILE *text = open_memstream(&signature, &length);
  if (!text) return NULL;
  struct run run = run_of(type, 0);
  print_run(text, run);
  free(run.unit);
  fclose(text);
  return signature;
}
