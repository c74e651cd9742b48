// The program's entry point, if it is linked with -ldflags=-E=unhang/internal/memory.start.
// It refuses the limits within which Go's runtime would die with a dump, and else starts that runtime.

#include "go_asm.h"
#include "textflag.h"

#define SYS_write 1
#define SYS_getrlimit 97
#define SYS_exit_group 231
#define RLIMIT_DATA 2
#define RLIMIT_AS 9
#define STDERR 2
#define EXIT_FAILED 125

// Puts a soft limit into AX. If the call fails, that is the largest number.
#define READ_LIMIT(resource) \
	MOVQ $-1, limit<>(SB); \
	MOVQ $SYS_getrlimit, AX; \
	MOVQ $resource, DI; \
	LEAQ limit<>(SB), SI; \
	SYSCALL; \
	MOVQ limit<>(SB), AX

GLOBL limit<>(SB), NOPTR, $16

DATA aboutAddressSpace<>+0(SB)/64, $"unhang: cannot start within this limit on address space (ulimit "
DATA aboutAddressSpace<>+64(SB)/64, $"-v). It needs 1380000 KiB, most of which it only reserves. Raise"
DATA aboutAddressSpace<>+128(SB)/40, $" the limit, as with `ulimit -v 2000000`\n"
GLOBL aboutAddressSpace<>(SB), RODATA, $168

DATA aboutData<>+0(SB)/64, $"unhang: cannot start within this limit on data (ulimit -d). It n"
DATA aboutData<>+64(SB)/61, $"eeds 100000 KiB. Raise the limit, as with `ulimit -d 500000`\n"
GLOBL aboutData<>(SB), RODATA, $125

TEXT ·start(SB), NOSPLIT|NOFRAME, $0-0
	READ_LIMIT(RLIMIT_DATA)
	CMPQ AX, $const_leastData
	JCS  tooLittleData
	READ_LIMIT(RLIMIT_AS)
	CMPQ AX, $const_leastAddressSpace
	JCS  tooLittleAddressSpace
	CMPQ AX, $const_gapBegins
	JCS  enough
	CMPQ AX, $const_alwaysStarts
	JCS  tooLittleAddressSpace

enough:
	JMP _rt0_amd64_linux(SB)

tooLittleData:
	LEAQ aboutData<>(SB), SI
	MOVQ $125, DX
	JMP  refuse

tooLittleAddressSpace:
	LEAQ aboutAddressSpace<>(SB), SI
	MOVQ $168, DX

refuse:
	MOVQ $SYS_write, AX
	MOVQ $STDERR, DI
	SYSCALL
	MOVQ $SYS_exit_group, AX
	MOVQ $EXIT_FAILED, DI
	SYSCALL
	RET
