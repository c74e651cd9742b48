/* Saves its own stack on arm64, from which the tests unwind on any machine. It has no C
 * library, so that the binary is small. To make arm64.elf and arm64.stack again:
 *
 *   aarch64-linux-gnu-gcc -O2 -g -fomit-frame-pointer -mbranch-protection=pac-ret -static -nostdlib \
 *       -fdebug-prefix-map=$PWD=. -o arm64.elf arm64.c
 *   qemu-aarch64 -cpu max ./arm64.elf >arm64.stack
 *
 * The output is x0 to x30, sp and pc, and then pieces of memory: address, size, bytes. */
#include <asm/unistd.h>
#include <signal.h>
#include <ucontext.h>

#define KEEP __attribute__((noipa))

static volatile long sink;
static void (*volatile nowhere)(void);
static char *stack_top, *trampoline;

static void system_call(long number, long a, const void *b, long c, long d) {
  register long x0 __asm__("x0") = a, x1 __asm__("x1") = (long)b, x2 __asm__("x2") = c;
  register long x3 __asm__("x3") = d, x8 __asm__("x8") = number;
  __asm__ volatile("svc #0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x3), "r"(x8) : "memory");
}

static void save_memory(char *start, long size) {
  long header[] = {(long)start, size};
  system_call(__NR_write, 1, header, sizeof header, 0);
  system_call(__NR_write, 1, start, size, 0);
}

static void save(int signal, siginfo_t *info, ucontext_t *context) {
  char *sp = (char *)context->uc_mcontext.sp;
  system_call(__NR_write, 1, context->uc_mcontext.regs, 33 * 8, 0);
  save_memory(sp, stack_top - sp);
  save_memory(trampoline, 8);
  system_call(__NR_exit, 0, 0, 0, 0);
}

/* Its return address is only in the link register. */
KEEP static void leaf(void) { __asm__ volatile("brk #0"); }

static inline __attribute__((always_inline)) void inlined(void) {
  leaf();
  sink++;
}

KEEP static void handler(void) {
  trampoline = __builtin_return_address(0);
  inlined();
}

KEEP static void call_null(void) {
  nowhere();
  sink++;
}

KEEP static void variable_frame(long size) {
  char *volatile room = __builtin_alloca(size);
  call_null();
  sink = *room;
}

static void handle(int signal, void *function) {
  long action[] = {(long)function, SA_SIGINFO, 0, 0};
  system_call(__NR_rt_sigaction, signal, action, 0, 8);
}

void _start(void) {
  stack_top = __builtin_dwarf_cfa();
  handle(SIGSEGV, handler);
  handle(SIGTRAP, save);
  variable_frame(100);
  sink++;
}
