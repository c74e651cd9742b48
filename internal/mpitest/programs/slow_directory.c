/* Simulates a slow file system: slow_directory DIRECTORY MICROSECONDS COMMAND...
 * Each open, stat and access of a path below the directory takes that much longer, in every process of the command.
 * Calls wait side by side, as at a server that is far away but never overloaded. */
#define _GNU_SOURCE
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *directory;
static int delay, listener;
static pthread_barrier_t ready;
static pthread_mutex_t receiving = PTHREAD_MUTEX_INITIALIZER;

static void *serve(void *unused) {
  pthread_barrier_wait(&ready);
  for (pthread_mutex_lock(&receiving);;) {
    struct seccomp_notif call = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call)) continue;
    char path[4096] = "";
    size_t length = strlen(directory);
    process_vm_readv(call.pid, &(struct iovec){path, length}, 1, &(struct iovec){(void *)call.data.args[1], length}, 1, 0);
    int slow = !strcmp(path, directory);
    if (slow) pthread_mutex_unlock(&receiving), usleep(delay);
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &(struct seccomp_notif_resp){.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE});
    if (slow) pthread_mutex_lock(&receiving);
  }
  return unused;
}

#define NOTIFY(name) BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##name, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_USER_NOTIF)

int main(int count, char **arguments) {
  enum { SERVERS = 64 };
  if (count < 4) return 2;
  directory = arguments[1];
  delay = atoi(arguments[2]);
  pthread_barrier_init(&ready, NULL, SERVERS + 1);
  for (int i = 0; i < SERVERS; i++) pthread_create(&(pthread_t){0}, NULL, serve, NULL); /* before the filter, which is this thread's */
  struct sock_filter filter[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)), NOTIFY(openat), NOTIFY(newfstatat),
                                 NOTIFY(statx), NOTIFY(faccessat), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &(struct sock_fprog){sizeof filter / sizeof *filter, filter});
  if (listener < 0) return perror("seccomp"), 2;
  pthread_barrier_wait(&ready);
  int status;
  if (!fork()) execvp(arguments[3], arguments + 3), _exit(127);
  wait(&status);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
