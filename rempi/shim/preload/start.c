/* Starts the agent of a host that has none. Whoever binds the agent's name first does. */
#include "preload.h"

#include <sched.h>
#include <sys/socket.h>
#include <sys/wait.h>

extern char **environ;

enum { MOST_VARIABLES = 4096, AGENT_SOCKET = 3 };

/* With no signal at its end, the child stays hidden from the program's handlers and waits. */
static long hidden_fork(void) { return raw_syscall(SYS_clone, 0, 0, 0, 0, 0, 0); }

/* A launcher waits for whatever holds one of its pipes, and has bound the rank to a core. */
static void become_agent(int listener, const char *program, const char *session) {
  static const char *const withheld[] = {"LD_PRELOAD=", "LD_AUDIT=", "UNHANG_AGENT=", "PMI", "OMPI_COMM_WORLD_", "SLURM_PROCID=", NULL};
  static char *variables[MOST_VARIABLES];
  int count = 0;
  for (char **variable = environ; *variable && count < MOST_VARIABLES - 1; variable++)
    if (!starts_with_any(*variable, withheld)) variables[count++] = *variable;
  int kept = fcntl(listener, F_DUPFD, AGENT_SOCKET + 1), null = raw_syscall(SYS_openat, AT_FDCWD, (long)"/dev/null", O_RDWR, 0, 0, 0);
  for (int stream = 0; stream < AGENT_SOCKET; stream++) raw_syscall(SYS_dup3, null, stream, 0, 0, 0, 0);
  raw_syscall(SYS_dup3, kept, AGENT_SOCKET, 0, 0, 0, 0);
  enum { CLOSE_RANGE = 436, MOST_CLOSED = 1 << 16 };
  if (raw_syscall(CLOSE_RANGE, AGENT_SOCKET + 1, ~0U, 0, 0, 0, 0))
    for (int descriptor = AGENT_SOCKET + 1; descriptor < MOST_CLOSED; descriptor++) raw_syscall(SYS_close, descriptor, 0, 0, 0, 0, 0);
  cpu_set_t cores;
  sigset_t none;
  memset(&cores, 0xff, sizeof cores);
  sched_setaffinity(0, sizeof cores, &cores);
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  raw_syscall(SYS_execve, (long)program, (long)(const char *[]){program, "__agent", session, NULL}, (long)variables, 0, 0, 0);
}

/* Sets errno to EADDRINUSE if there is now an agent, or soon will be. */
static void start_agent(const struct sockaddr *address, socklen_t length) {
  static int starts;
  const char *program = getenv("UNHANG_PROGRAM"), *session = getenv("UNHANG_SESSION");
  char contact[PATH_MAX];
  errno = ECONNREFUSED;
  if (!program || !session || starts > 2 || snprintf(contact, sizeof contact, "%s/live/contact", session) >= (int)sizeof contact) return;
  if (access(contact, R_OK) || access(program, X_OK)) {
    starts = INT_MAX;
    return;
  }
  int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  if (listener < 0) return;
  if (!bind(listener, address, length) && !listen(listener, SOMAXCONN)) {
    starts++;
    long child = hidden_fork();
    if (!child) {
      setsid();
      if (!hidden_fork()) become_agent(listener, program, session);
      _exit(0);
    }
    if (child > 0) TEMP_FAILURE_RETRY(waitpid(child, NULL, __WCLONE));
  }
  close(listener);
  errno = EADDRINUSE;
}
