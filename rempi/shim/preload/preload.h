/* Declarations shared by the parts of the preloaded library. It is built as
 * one translation unit, from all files in this directory. */
#pragma once
#include "../rank.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/stat.h>

struct module {
  const char *path;
  uintptr_t bias;
};

struct patience {
  uint64_t heartbeat;
  int64_t waited, last;
  int64_t probed; /* how long it had waited when it last asked whether the agent is dead */
};

static bool agent_lives(struct patience *patience);
static bool find_module(void *address, struct module *module);
static bool may_become_rank(void);
static const char *program_path(void);
static const char *base_name(const char *path);
static bool starts_with_any(const char *text, const char *const *prefixes);
static void treat_as_binding(void *address);
static void treat_as_mpi(const struct module *module);
static bool agent_is_dead(void);
static uint32_t new_site(const char *file, const char *function, uintptr_t address, int line);
static void aim_at(uint32_t site, uint64_t place);
static void aim_as_at(uint32_t site, uint32_t frame);
static bool ask_agent(char *reply, size_t size, int *descriptor, int seconds, const char *format, ...);
static bool begin_value(void *caller);
static void flush_counts(void);
static long raw_syscall(long number, long a, long b, long c, long d, long e, long f);
static const struct timespec *real_deadline(int clock, const struct timespec *deadline, struct timespec *scratch);
static ssize_t random_bytes(void *buffer, ssize_t length, void *caller);

enum { NS = 1000000000, CLOCK_UNSTATED = -100 };

/* Ranks that wait for each other would each wait for a lost agent in turn, so the first tells the others. */
HOT bool agent_was_lost(void) { return rank.job && load(rank.job->agent_lost); }

HOT void note_lost_agent(void) {
  if (rank.job) store(rank.job->agent_lost, 1);
}

HOT int64_t nanoseconds(const struct timespec *time) { return (int64_t)time->tv_sec * NS + time->tv_nsec; }
HOT struct timespec to_timespec(int64_t time) { return (struct timespec){time / NS, time % NS}; }
