#include "go_asm.h"
#include "textflag.h"

#define SIGURG 23
#define SI_TKILL -6
#define SYS_write 64

// The kernel calls this with the signal in R0 and its siginfo_t in R1.
TEXT handler<>(SB), NOSPLIT|NOFRAME, $0
	CMPW $SIGURG, R0
	BNE  report
	MOVW arrival_Code(R1), R3
	CMP  $SI_TKILL, R3
	BNE  report
	MOVD ·preemptionHandler(SB), R3
	B    (R3)

report:
	MOVD ·handlerPipe(SB), R0
	MOVD $arrival__size, R2
	MOVD $SYS_write, R8
	SVC
	RET

TEXT ·handlerAddress(SB), NOSPLIT, $0-8
	MOVD $handler<>(SB), R0
	MOVD R0, ret+0(FP)
	RET
