package benchgen

import (
	_ "embed"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

//go:embed runtime/runtime.c
var runtime string

const heading = `/* Written by unhang benchgen. It makes the MPI calls of a job of %[1]d ranks, and takes as long between them.
 *
 *   mpicc THIS_FILE.c && mpirun -n %[1]d ./a.out
 */
#define _POSIX_C_SOURCE 200809L
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifndef COMPUTE_SCALE
#define COMPUTE_SCALE %[2]g /* 0.5 is a processor twice as fast */
#endif
#define RANKS %[1]d
#define LARGEST %[3]d /* bytes in a buffer */
static int rank;
`

const mainFunction = `
int main(int argc, char **argv) {
  int size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != RANKS) {
    if (rank == 0) fprintf(stderr, "This program needs %%d ranks, and was started with %%d.\n", RANKS, size);
    MPI_Finalize();
    return 2;
  }
%s  double start = MPI_Wtime();

%s
  if (rank == %d) printf("%%.6f seconds\n", MPI_Wtime() - start);
%s  MPI_Finalize();
  return 0;
}
`

var (
	comment    = regexp.MustCompile(`(?s)/\*.*?\*/`)
	identifier = regexp.MustCompile(`[A-Za-z_]\w*`)
)

// names is the identifiers that the program uses so far.
type names map[string]bool

func (n names) add(source string) {
	for _, name := range identifier.FindAllString(comment.ReplaceAllString(source, ""), -1) {
		n[name] = true
	}
}

func (g *generator) assemble(sizes sizes, review review) string {
	var tearDown, comms string
	setUp := onlyIf(review.truncates, "  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN); /* a receive is too small */\n")
	for _, place := range slices.Sorted(maps.Keys(g.comms.used)) {
		if comms += ", " + g.comms.name(place); !g.comms.madeInPlace(place) {
			setUp += "  " + g.creation(place, "MPI_COMM_WORLD") + ";\n"
		}
	}
	setUp += g.objects
	used := names{}
	used.add(setUp + string(g.body) + g.tables.text.String())
	// A part uses only those before it.
	var parts string
	for _, part := range slices.Backward(strings.Split(runtime, "\n//: ")[1:]) {
		defines, source, _ := strings.Cut(part, "\n")
		if slices.ContainsFunc(strings.Fields(defines), func(name string) bool { return used[name] }) {
			used.add(source)
			parts = "\n" + source + parts
		}
	}
	setUp = onlyIf(used["out"], "  out = calloc(LARGEST, 1);\n") + onlyIf(used["slots"], "  slots = calloc(1, sizeof *slots);\n") +
		onlyIf(used["taken"], "  taken = calloc(1, sizeof *taken), statuses = calloc(1, sizeof *statuses);\n") + setUp
	if sizes.buffered > 0 {
		setUp += fmt.Sprintf("  void *attached = malloc(%d);\n  MPI_Buffer_attach(attached, %[1]d);\n", sizes.buffered)
		tearDown = "  MPI_Buffer_detach(&attached, &size);\n"
	}
	data := onlyIf(comms != "", "static MPI_Comm"+strings.TrimPrefix(comms, ",")+";\n") + g.tables.text.String()
	return fmt.Sprintf(heading, g.trace.Ranks, g.ComputeScale, sizes.largest) + parts + onlyIf(data != "", "\n"+data) +
		fmt.Sprintf(mainFunction, setUp, g.body, review.slowest, tearDown)
}
