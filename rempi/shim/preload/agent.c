/* Requests to the node's agent. Each is one packet on a connection of its own,
 * so the program never meets a descriptor of ours. */
#include "preload.h"

#include <sys/prctl.h>

#include "../contact.h"

struct rank_state unhang_rank;
__thread struct thread unhang_thread __attribute__((tls_model("initial-exec"))); /* else an auditor makes it dynamic */

static int connect_to_agent(int seconds) {
  int connection = reach_agent(getenv("UNHANG_AGENT"), seconds, rank.shared ? NULL : environ);
  if (connection < 0) errno = -connection;
  return connection;
}

/* The kernel drops the name of a socket with its last holder. */
static bool agent_is_dead(void) {
  int connection = reach_agent(getenv("UNHANG_AGENT"), 1, NULL);
  if (connection >= 0) KERNEL(close, connection);
  return connection == -ECONNREFUSED;
}

static bool read_reply(int connection, char *reply, size_t size, int *descriptor) {
  union {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
  } control;
  struct iovec text = {reply, size - 1};
  struct msghdr message = {.msg_iov = &text, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = descriptor ? sizeof control : 0};
  ssize_t length = TEMP_FAILURE_RETRY(recvmsg(connection, &message, MSG_CMSG_CLOEXEC));
  if (length <= 0) return false;
  reply[length] = 0;
  if (!descriptor) return true;
  if (!CMSG_FIRSTHDR(&message)) return false;
  memcpy(descriptor, CMSG_DATA(&control.header), sizeof *descriptor);
  return true;
}

/* Without a reply buffer it does not wait. */
/* If the agent is there and too slow, errno is EAGAIN. */
static bool ask_agent(char *reply, size_t size, int *descriptor, int seconds, const char *format, ...) {
  static bool unresponsive; /* a frozen agent costs the job one wait, not one per request */
  if (agent_was_lost()) unresponsive = true;
  char request[PATH_MAX + 128];
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(request, sizeof request, format, arguments);
  va_end(arguments);
  errno = unresponsive ? EAGAIN : 0;
  if (unresponsive || length >= (int)sizeof request) return false;
  int connection = connect_to_agent(seconds);
  bool answered = connection >= 0 && TEMP_FAILURE_RETRY(send(connection, request, length, MSG_NOSIGNAL)) == length &&
                  (!reply || read_reply(connection, reply, size, descriptor));
  if (!answered && errno == EAGAIN) {
    unresponsive = true;
    note_lost_agent();
  }
  if (connection >= 0) close(connection);
  return answered;
}

static void *map_and_close(int descriptor) {
  off_t size = lseek(descriptor, 0, SEEK_END);
  void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  close(descriptor);
  return memory == MAP_FAILED ? NULL : memory;
}

static void leave_parent(void) {
  stop_recording();
  rank.shared = NULL;
  rank.job = NULL;
  rank.lock = 0;
}

static void note_exit(int status, void *unused) {
  (void)unused;
  if (!rank.shared) return;
  flush_counts();
  store(rank.shared->exited, 256 + (status & 255));
  if (rank.needed) unhang_await_sample(DYING_EXIT);
}

/* After the program's own destructors, which may finalize MPI. */
__attribute__((destructor)) static void take_leave(void) {
  char reply[8];
  if (rank.recording && rank.job) ask_agent(reply, sizeof reply, NULL, 20, "leaving");
}

/* Gets this process its shared memory. It needs no MPI, since clocks are read before MPI_Init. */
bool unhang_attach(void) {
  static int busy;
  static pid_t tried_by;
  spin_lock(&busy);
  if (tried_by != getpid()) {
    tried_by = getpid();
    char reply[8];
    int descriptor;
    bool answered = ask_agent(reply, sizeof reply, &descriptor, 30, "attach");
    /* An idle agent may have left just then. */
    if (!answered && errno == ECONNRESET) answered = ask_agent(reply, sizeof reply, &descriptor, 30, "attach");
    struct shared *shared = answered ? map_and_close(descriptor) : NULL;
    if (shared && shared->version == SHARED_VERSION) {
      rank.shared = shared;
      rank.head = rank.room = 0;
      rank.callers = (struct map){0};
      self.slot = NULL;
      rank.replaying = shared->replaying;
      /* Before MPI_Init, which may widen this for its own copies between ranks. */
      prctl(PR_SET_PTRACER, (unsigned long)shared->tracer, 0, 0, 0);
      pthread_atfork(NULL, NULL, leave_parent);
      on_exit(note_exit, NULL);
      store(rank.recording, true);
    }
  }
  store(busy, 0);
  return rank.recording;
}

struct turnstile *unhang_join(int world_rank, int size, int many_threads) {
  char reply[8];
  int descriptor;
  if (ask_agent(reply, sizeof reply, &descriptor, 30, "join %d %d %d", world_rank, size, many_threads)) rank.job = map_and_close(descriptor);
  if (rank.job) return rank.job->turnstiles;
  stop_recording();
  return NULL;
}
