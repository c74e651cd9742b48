#include "go_asm.h"
#include "textflag.h"

#define SIGURG 23
#define SI_TKILL -6
#define SYS_write 1

// The kernel calls this with the signal in DI and its siginfo_t in SI.
TEXT handler<>(SB), NOSPLIT|NOFRAME, $0
	CMPL DI, $SIGURG
	JNE  report
	CMPL arrival_Code(SI), $SI_TKILL
	JNE  report
	MOVQ ·preemptionHandler(SB), AX
	JMP  AX

report:
	MOVQ ·handlerPipe(SB), DI
	MOVQ $arrival__size, DX
	MOVQ $SYS_write, AX
	SYSCALL
	RET

TEXT ·handlerAddress(SB), NOSPLIT, $0-8
	LEAQ handler<>(SB), AX
	MOVQ AX, ret+0(FP)
	RET
