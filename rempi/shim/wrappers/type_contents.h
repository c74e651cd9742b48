/* What a datatype was made from. */
#pragma once
#include "../rank.h"
#include "library.h"

#ifdef HAVE_Recv_c
typedef MPI_Count envelope_count;
#define ENVELOPE(type, n) PMPI_Type_get_envelope_c(type, &n.integers, &n.addresses, &n.counts, &n.types, &n.combiner)
#define CONTENTS(type, n, to_integers, to_addresses, to_counts, to_types) \
  PMPI_Type_get_contents_c(type, n.integers, n.addresses, n.counts, n.types, to_integers, to_addresses, to_counts, to_types)
#else
typedef int envelope_count;
#define ENVELOPE(type, n) PMPI_Type_get_envelope(type, &n.integers, &n.addresses, &n.types, &n.combiner)
#define CONTENTS(type, n, to_integers, to_addresses, to_counts, to_types) \
  PMPI_Type_get_contents(type, n.integers, n.addresses, n.types, to_integers, to_addresses, to_types)
#endif

struct envelope {
  envelope_count integers, addresses, counts, types;
  int combiner;
};

static bool is_derived(MPI_Datatype type) {
  struct envelope n = {0};
  ENVELOPE(type, n);
  return n.types > 0;
}

/* The arguments of the call that made a derived type. */
struct constructor {
  struct envelope n;
  MPI_Aint *addresses;
  MPI_Count *counts;
  MPI_Datatype *types;
  int *integers;
};

/* It returns false for a predefined type, and when memory has run out. */
static bool read_constructor(MPI_Datatype type, struct constructor *c) {
  *c = (struct constructor){0};
  struct envelope n = {0};
  ENVELOPE(type, n);
  c->n = n;
  if (!n.types) return false;
  c->addresses = malloc(sizeof(MPI_Count) * (c->n.integers + c->n.addresses + c->n.counts + c->n.types));
  if (!c->addresses) return false;
  c->counts = (MPI_Count *)(c->addresses + c->n.addresses);
  c->types = (MPI_Datatype *)(c->counts + c->n.counts);
  c->integers = (int *)(c->types + c->n.types);
  CONTENTS(type, n, c->integers, c->addresses, c->counts, c->types);
  return true;
}

static void drop_constructor(struct constructor *c) {
  for (int i = 0; i < c->n.types; i++)
    if (is_derived(c->types[i])) real.Type_free(&c->types[i]);
  free(c->addresses);
}

/* The one predefined type that a type is made of, or else MPI_BYTE. */
static MPI_Datatype element_of(MPI_Datatype type) {
  struct constructor c;
  if (!read_constructor(type, &c)) return c.n.types ? MPI_BYTE : type;
  MPI_Datatype element = MPI_BYTE;
  for (int i = 0; i < c.n.types; i++) {
    MPI_Datatype part = element_of(c.types[i]);
    element = i == 0 || part == element ? part : MPI_BYTE;
  }
  drop_constructor(&c);
  return element;
}
