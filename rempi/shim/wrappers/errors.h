/* The class of an error, by a number that is the same in all libraries. */
#pragma once
#include "../rank.h"
#include "library.h"
#include "state.h"

/* Returns 0 for a class that is not listed. */
static uint8_t place_of_class(int class) {
#define CLASS(name) MPI_ERR_##name,
  static const int classes[] = {MPI_SUCCESS, EACH_ERROR_CLASS(CLASS)};
#undef CLASS
  for (size_t i = 1; i < sizeof classes / sizeof *classes; i++)
    if (class == classes[i]) return i;
  return 0;
}

SLOW uint8_t number_of_class(int error) {
  int class = MPI_ERR_OTHER;
  if (mpi.users) PMPI_Error_class(error, &class);
  return place_of_class(class) ?: 1;
}

/* A library that is ending the job cannot be asked. MPICH keeps the class in a code's low bits, and Open MPI's codes are classes. */
static uint8_t class_of_fatal(int code) {
#ifndef OPEN_MPI
  code &= 0x7f;
#endif
  return place_of_class(code);
}

HOT uint8_t error_class(int error) { return unlikely(error) ? number_of_class(error) : 0; }
