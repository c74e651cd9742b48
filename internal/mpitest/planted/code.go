package planted

import (
	"fmt"
	"regexp"
	"strings"
)

// code is a source text that is being written. Statements are given as in C, and translated for Fortran.
type code struct {
	language     *language
	optimization string
	lines        []string
	depth        int
	marked       []int // the lines of the fault
}

type language struct {
	suffix    string
	isFortran bool
	head      string // declares the variables that all phases share, and the helpers
}

const headOfC = `#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>
#define mod(a, b) ((a) % (b))
#define merge(yes, no, condition) ((condition) ? (yes) : (no))
static int me, np, step, it, i, left, right, sends[32], receives[32], places[32];
static double x, y, out[256], in[256];
static MPI_Request q[4], kept[64];
static MPI_Comm half;
`

var languages = []*language{
	{suffix: ".c", head: headOfC + `void vector_norm_(double *x);
static void global_sum(double *v) {
  MPI_Allreduce(MPI_IN_PLACE, v, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}`},
	{suffix: ".cpp", head: headOfC + `extern "C" void vector_norm_(double *x);
template <class T> struct Team {
  static void reduce(T *v, MPI_Op op) { MPI_Allreduce(MPI_IN_PLACE, v, 1, MPI_DOUBLE, op, MPI_COMM_WORLD); }
};
template <class T> void global_sum(T *v) { Team<T>::reduce(v, MPI_SUM); }`},
	{suffix: ".F90", isFortran: true, head: `module phases
use mpi_f08
implicit none
integer :: me, np, step, it, i, left, right, e, sends(0:31), receives(0:31), places(0:31)
real(8), asynchronous :: x, y, out(0:255), in(0:255)
type(MPI_Request) :: q(0:3), kept(0:63)
type(MPI_Comm) :: half
contains
subroutine global_sum(v)
  real(8) :: v
  call MPI_Allreduce(MPI_IN_PLACE, v, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, e)
end subroutine`},
}

var (
	toFortran = strings.NewReplacer("&&", ".and.", "||", ".or.", "!=", "/=", "!(", ".not. (", "&", "", "[", "(", "]", ")",
		"MPI_DOUBLE", "MPI_DOUBLE_PRECISION", "vector_norm_", "vector_norm")
	mpiCall    = regexp.MustCompile(`(MPI_[A-Z][a-z]\w*\(.*)\)$`)
	requestsOf = regexp.MustCompile(`(MPI_(?:Wait|Start)all\(2, kept)\((\d+)\)`)
)

func (c *code) raw(text string) {
	for line := range strings.SplitSeq(text, "\n") {
		c.lines = append(c.lines, strings.Repeat("  ", c.depth)+line)
	}
}

func (c *code) either(inC, inFortran string) {
	if c.language.isFortran {
		c.raw(toFortran.Replace(inFortran))
	} else {
		c.raw(inC)
	}
}

// set writes an assignment.
func (c *code) set(format string, arguments ...any) {
	text := fmt.Sprintf(format, arguments...)
	c.either(text+";", text)
}

// call writes a call, or a break. A condition that is not empty goes on the same line.
func (c *code) call(condition, format string, arguments ...any) {
	text := fmt.Sprintf(format, arguments...)
	inFortran := "exit"
	if text != "break" {
		withError := mpiCall.ReplaceAllString(text, "$1, e)")
		inFortran = "call " + requestsOf.ReplaceAllString(toFortran.Replace(withError), "$1($2:)")
	}
	if condition != "" {
		text, inFortran = "if ("+condition+") "+text, "if ("+toFortran.Replace(condition)+") "+inFortran
	}
	if c.language.isFortran {
		c.raw(inFortran)
	} else {
		c.raw(text + ";")
	}
}

// markIf takes the latest line as one of the fault's.
func (c *code) markIf(isFault bool) {
	if isFault {
		c.marked = append(c.marked, len(c.lines))
	}
}

func (c *code) block(body func()) {
	c.depth++
	body()
	c.depth--
}

func (c *code) loop(variable, limit string, body func()) {
	c.either(fmt.Sprintf("for (%s = 0; %s < %s; %s++) {", variable, variable, limit, variable), fmt.Sprintf("do %s = 0, %s - 1", variable, limit))
	c.block(body)
	c.either("}", "end do")
}

func (c *code) branch(condition string, yes, no func()) {
	c.either("if ("+condition+") {", "if ("+condition+") then")
	c.block(yes)
	c.either("} else {", "else")
	c.block(no)
	c.either("}", "end if")
}

func (c *code) procedure(name string, body func()) {
	c.either("static void "+name+"(void) {", "subroutine "+name+"()")
	c.block(body)
	c.either("}", "end subroutine")
}
