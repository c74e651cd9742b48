/* Gives each of the program's threads an identity that is the same in every
 * run: its parent's, and how many children that parent had started before. */
#include "../rank.h"
#include "modules.h"
#include "readings.h"
#include "system.h"

#include <pthread.h>

struct new_thread {
  void *(*start)(void *);
  void *argument;
  uint32_t identity;
  bool foreign, in_pool;
};

static uint32_t other_threads, pool_threads;

static void count_threads(int change, bool in_pool) {
  lock();
  other_threads += change;
  pool_threads += in_pool ? change : 0;
  if (rank.shared) {
    store(rank.shared->threads, 1 + other_threads);
    store(rank.shared->pool_threads, pool_threads);
  }
  unlock();
}

/* The agent knows these by their stacks too, in stat/pools.go. */
static bool is_pool_worker(void *(*start)(void *)) {
  static const char *const pools[] = {"libgomp.",  "libgomp-",  "libomp.",     "libomp-",           "libiomp5.",
                                      "libiomp5-", "libopenblas", "libscipy_openblas", NULL};
  struct module module;
  return find_module((void *)start, &module) && starts_with_any(base_name(module.path), pools);
}

static void count_foreign_threads(int change) {
  if (rank.shared) __atomic_add_fetch(&rank.shared->foreign_threads, change, __ATOMIC_RELAXED);
}

static pthread_key_t at_thread_end, at_foreign_end;

static void end_foreign_thread(void *unused) {
  (void)unused;
  count_foreign_threads(-1);
}

static void end_thread(void *unused) {
  (void)unused;
  self.depth++;
  flush_counts();
  if (self.slot && rank.shared) store(self.slot->taken, 0);
  self.slot = NULL;
  self.foreign = true;
  count_threads(-1, self.in_pool);
}

static void create_key(void) {
  pthread_key_create(&at_thread_end, end_thread);
  pthread_key_create(&at_foreign_end, end_foreign_thread);
}

static void *start_thread(void *boxed) {
  struct new_thread child = *(struct new_thread *)boxed;
  self.foreign = child.foreign;
  self.in_pool = child.in_pool;
  self.identity = child.identity;
  self.named = true;
  free(boxed);
  if (!child.foreign) {
    pthread_setspecific(at_thread_end, &self);
  } else if (rank.shared) {
    pthread_setspecific(at_foreign_end, &self);
    count_foreign_threads(1);
  }
  return child.start(child.argument);
}

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, create_key);
  struct new_thread *child = malloc(sizeof *child);
  if (!child) return EAGAIN;
  bool inside_mpi = self.depth;
  self.depth++;
  bool foreign = inside_mpi || self.foreign || unhang_origin(CALLER) == FROM_MPI;
  *child = (struct new_thread){start, argument, .foreign = foreign};
  if (!foreign) {
    /* Until now this was the only thread, and it holds no lock, so locking can begin here. */
    rank.threaded = true;
    self.children++;
    child->identity = (uint32_t)mix(mix(1, self.identity), self.children) | 1;
    child->in_pool = is_pool_worker(start);
    count_threads(1, child->in_pool);
  }
  int error = NEXT(pthread_create)(thread, attributes, start_thread, child);
  if (error && !foreign) count_threads(-1, child->in_pool);
  if (error) free(child);
  self.depth--;
  return error;
}

bool unhang_take_slot(void) {
  static uint32_t unnamed_threads;
  if (!self.named && raw_syscall(SYS_gettid, 0, 0, 0, 0, 0, 0) != getpid()) {
    /* Not started through pthread_create, so only the order of arrival can name it. */
    rank.threaded = true;
    self.identity = 2 * __atomic_add_fetch(&unnamed_threads, 1, __ATOMIC_RELAXED);
    count_threads(1, false);
  }
  self.named = true;
  count_threads(0, false);
  lock();
  for (struct thread_slot *slot = rank.shared->slots; !self.slot && slot < rank.shared->slots + THREAD_SLOTS; slot++) {
    if (load(slot->taken)) continue;
    slot->taken = 1;
    slot->identity = self.identity;
    store(slot->generation, slot->generation + 1);
    self.slot = slot;
  }
  unlock();
  if (self.slot) return true;
  self.foreign = true;
  unhang_warn("more than 128 threads of one rank used MPI or a clock at once; the others are not recorded, so a replay may differ");
  return false;
}
