/* Notices that MPI ends the job for an error. The library's own message often gets lost, so the failed call is noted here,
 * and the rank is kept until the job has been sampled. Then the library goes on as it would have. */
#pragma once
#include "../rank.h"
#include "incidents.h"
#include "modules.h"
#include "patches.h"

/* After MPI_Abort, nothing is recording. */
static bool is_first_sign_of_death(void) { return rank.recording && !load(rank.shared->dying); }

static void note_fatal_error(int code) {
  int saved = errno;
  if (may_note_incident()) {
    const char *function = "";
    struct event event = {.call = self.inside};
    self.depth++;
    event.site = unhang_native_site(&function);
    self.depth--;
    /* Before MPI's start and after its end, the code is only an exit status. */
    if (rank.needed && rank.class_of_fatal) event.error = rank.class_of_fatal(code);
    note_incident(INCIDENT_FATAL, event, function);
  }
  unhang_await_sample(DYING_EXIT);
  errno = saved;
}

static __typeof__(write) *write_of_mpi;

static ssize_t write_unless_aborting(int descriptor, const void *data, size_t length) {
  static const char command[] = "cmd=abort exitcode=";
  enum { SKIPPED = sizeof command - 1 };
  char code[16] = "";
  if (unlikely(length > SKIPPED && !memcmp(data, command, SKIPPED)) && is_first_sign_of_death()) {
    memcpy(code, (const char *)data + SKIPPED, length - SKIPPED < sizeof code ? length - SKIPPED : sizeof code - 1);
    note_fatal_error(atoi(code));
  }
  return write_of_mpi(descriptor, data, length);
}

/* MPICH exports nothing that lies on its way out. It writes a command to its launcher, which then kills all ranks at once. */
static void watch_for_abort_command(const struct module *mpi, void *library) {
  bool is_open_mpi = dlsym(library, "ompi_mpi_abort");
  write_of_mpi = dlsym(RTLD_DEFAULT, "write");
  dlerror();
  if (!is_open_mpi && write_of_mpi && mpi->bias) divert(mpi, "write", (void *)write_unless_aborting);
}
