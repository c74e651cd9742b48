/* The class of an error, by a number that is the same in all libraries. */
#pragma once
#include "../rank.h"
#include "library.h"
#include "state.h"

SLOW uint8_t number_of_class(int error) {
#define CLASS(name) MPI_ERR_##name,
  static const int classes[] = {MPI_SUCCESS, EACH_ERROR_CLASS(CLASS)};
#undef CLASS
  int class = MPI_ERR_OTHER;
  if (mpi.users) PMPI_Error_class(error, &class);
  for (size_t i = 1; i < sizeof classes / sizeof *classes; i++)
    if (class == classes[i]) return i;
  return 1;
}

HOT uint8_t error_class(int error) { return unlikely(error) ? number_of_class(error) : 0; }
