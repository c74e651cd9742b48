/* Makes one kind of system call that a ptrace stop would disturb, until a file "done" appears.
 * Exits with 1 if a call fails, ends early or falls short, and with 77 if this kernel lacks it.
 *
 * usage: waits CALL TIMEOUT_MS SPIN_US
 * It spins for up to SPIN_US between calls. It exits with 3 once SIGUSR1 interrupts a call.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum { SIZE = 1 << 20, WORDS = SIZE / sizeof(int) };
static int data[WORDS], milliseconds, semaphore = -1;
static struct timespec timeout;
static const char *call;
static volatile sig_atomic_t handled;

static int is(const char *name) { return !strcmp(call, name); }
static void handle(int signal) { handled = signal; }
static void remove_semaphore(void) { semctl(semaphore, 0, IPC_RMID); }

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec + t.tv_nsec / 1e9;
}

static void fail(const char *how, long result) {
  if (handled) exit(3);
  fprintf(stderr, "%s %s: %ld, %s\n", call, how, result, strerror(errno));
  exit(1);
}

static int available(int result) {
  if (result < 0) exit(77);
  return result;
}

static int with_timeouts(int socket) {
  struct timeval limit = {timeout.tv_sec, timeout.tv_nsec / 1000};
  setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  return socket;
}

/* Waits for what never comes. */
static int poller, pair[2], listener, client, ring;
static aio_context_t context;
static struct sockaddr_un address;
static socklen_t address_size = sizeof address;

static void prepare_wait(void) {
  poller = epoll_create1(0);
  socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
  with_timeouts(pair[0]);
  while (send(pair[0], data, SIZE, MSG_DONTWAIT) > 0) continue;
  listener = with_timeouts(socket(AF_UNIX, SOCK_STREAM, 0));
  bind(listener, (void *)&(sa_family_t){AF_UNIX}, sizeof(sa_family_t));
  listen(listener, 0);
  getsockname(listener, (void *)&address, &address_size);
  client = with_timeouts(socket(AF_UNIX, SOCK_STREAM, 0));
  if (is("connect")) connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&address, address_size);
  if (is("semtimedop")) semaphore = available(semget(IPC_PRIVATE, 1, 0600)), atexit(remove_semaphore);
  if (is("io_getevents")) available(syscall(SYS_io_setup, 1, &context));
  if (is("io_uring_enter")) ring = available(syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0}));
}

static long wait_once(void) {
  struct epoll_event event;
  struct io_uring_getevents_arg limit = {.ts = (long)&timeout};
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGUSR2);
  if (is("epoll_wait")) return epoll_wait(poller, &event, 1, milliseconds);
  if (is("epoll_pwait")) return epoll_pwait(poller, &event, 1, milliseconds, &set);
  if (is("epoll_pwait2")) return syscall(SYS_epoll_pwait2, poller, &event, 1, &timeout, NULL, 0);
  if (is("read")) return read(pair[0], data, 1);
  if (is("send")) return send(pair[0], data, 1, 0);
  if (is("accept")) return accept(listener, NULL, NULL);
  if (is("connect")) return connect(client, (void *)&address, address_size);
  if (is("sigtimedwait")) return sigtimedwait(&set, NULL, &timeout);
  if (is("semtimedop")) return semtimedop(semaphore, &(struct sembuf){0, -1, 0}, 1, &timeout);
  if (is("io_getevents")) return syscall(SYS_io_getevents, context, 1, 1, data, &timeout);
  return syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &limit, sizeof limit);
}

static void check_wait(void) {
  const double longest_tick = 0.01;
  double start = now();
  long result = wait_once(); /* here: wait */
  if (result < 0 && errno == ENOSYS) exit(77);
  if (result < 0 && errno != EAGAIN && errno != ETIME) fail("failed", result);
  if (now() - start < milliseconds / 1e3 - longest_tick) fail("ended early", result);
}

/* Moves more than the kernel holds at once. A child is at the other end. The receiver checks each word. */
static int receives(void) { return is("all/recv") || is("all/recvmsg"); }

static void number_words(void) {
  for (int i = 0; i < WORDS; i++) data[i] = i;
}

static void check_words(void) {
  for (int i = 0; i < WORDS; i++)
    if (data[i] != i) fail("has a wrong word", i);
  memset(data, 0, SIZE);
}

static void prepare_transfer(void) {
  if (is("all/write") || is("all/writev")) pipe(pair);
  else socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
  number_words();
  if (fork()) return (void)close(pair[0]);
  close(pair[1]);
  while (receives()) write(pair[0], data, SIZE); /* until SIGPIPE */
  for (;; check_words())
    for (long done = 0, n; done < SIZE; done += n)
      if ((n = read(pair[0], (char *)data + done, SIZE - done)) <= 0) _exit(0);
}

static long transfer_once(void) {
  struct iovec parts[] = {{data, 4000}, {data, 0}, {data + 1000, 400000}, {data + 101000, SIZE - 404000}};
  struct msghdr message = {.msg_iov = parts, .msg_iovlen = 4};
  if (is("all/write")) return write(pair[1], data, SIZE);
  if (is("all/writev")) return writev(pair[1], parts, 4);
  if (is("all/send")) return send(pair[1], data, SIZE, 0);
  if (is("all/sendmsg")) return sendmsg(pair[1], &message, 0);
  if (is("all/recv")) return recv(pair[1], data, SIZE, MSG_WAITALL);
  if (is("all/recvmsg")) return recvmsg(pair[1], &message, MSG_WAITALL);
  static char bytes[SIZE];
  return getrandom(bytes, SIZE, 0);
}

static void check_transfer(void) {
  long result = transfer_once();
  if (result != SIZE) fail("fell short", result);
  if (receives()) check_words();
}

int main(int argc, char **argv) {
  call = argv[1];
  milliseconds = atoi(argv[2]);
  timeout = (struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000};
  int spin = atoi(argv[3]), transfers = !strncmp(call, "all/", 4);
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle}, NULL);
  if (transfers) prepare_transfer();
  else prepare_wait();
  prctl(PR_SET_NAME, "ready");
  while (access("done", F_OK)) {
    for (double end = now() + rand() % (spin + 1) / 1e6; now() < end;) continue;
    if (transfers) check_transfer();
    else check_wait(); /* here: check */
  }
  return 0;
}
