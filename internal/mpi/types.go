package mpi

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// typeSizes has the predefined types whose size is the same on all 64-bit Linux systems, without "MPI_".
var typeSizes = func() map[string]int64 {
	sizes := map[string]int64{}
	for size, names := range map[int64]string{
		1: "BYTE PACKED CHAR SIGNED_CHAR UNSIGNED_CHAR INT8_T UINT8_T C_BOOL CXX_BOOL CHARACTER INTEGER1",
		2: "SHORT UNSIGNED_SHORT INT16_T UINT16_T INTEGER2",
		4: "INT UNSIGNED FLOAT WCHAR INT32_T UINT32_T INTEGER INTEGER4 REAL REAL4 LOGICAL",
		6: "SHORT_INT",
		8: `LONG UNSIGNED_LONG LONG_LONG LONG_LONG_INT UNSIGNED_LONG_LONG DOUBLE INT64_T UINT64_T AINT OFFSET COUNT INTEGER8 REAL8
			DOUBLE_PRECISION COMPLEX COMPLEX8 C_COMPLEX C_FLOAT_COMPLEX CXX_FLOAT_COMPLEX 2INT 2INTEGER 2REAL FLOAT_INT`,
		12: "DOUBLE_INT LONG_INT",
		16: "LONG_DOUBLE REAL16 DOUBLE_COMPLEX COMPLEX16 C_DOUBLE_COMPLEX CXX_DOUBLE_COMPLEX 2DOUBLE_PRECISION",
	} {
		for _, name := range strings.Fields(names) {
			sizes["MPI_"+name] = size
		}
	}
	return sizes
}()

// ElementOf returns what a type signature repeats: "MPI_INT" for "3*MPI_INT".
func ElementOf(signature string) string {
	if _, element, repeats := cutRepeat(signature); repeats {
		return element
	}
	return signature
}

// RepresentationOf is the same for two names of one type, such as MPI_DOUBLE and MPI_REAL8, or MPI_LONG and MPI_INT64_T.
func RepresentationOf(signature string) string {
	size, isPredefined := typeSizes[signature]
	switch {
	case !isPredefined:
		return signature
	case floatingType.MatchString(signature):
		return fmt.Sprint("floating ", size)
	}
	return fmt.Sprint("integer ", size)
}

var floatingType = regexp.MustCompile(`FLOAT|DOUBLE|REAL|COMPLEX`)

func cutRepeat(signature string) (times int64, element string, repeats bool) {
	number, element, _ := strings.Cut(signature, "*")
	times, err := strconv.ParseInt(number, 10, 64)
	return times, element, err == nil
}

// SizeOf returns the bytes of data in a type signature such as "2*(MPI_INT, 3*MPI_DOUBLE)", and whether all its parts are known.
func SizeOf(signature string) (bytes int64, known bool) {
	// Each bracket that is open multiplies what is within it.
	factors := []int64{1}
	for part := range strings.SplitSeq(signature, ", ") {
		factor := factors[len(factors)-1]
		for {
			if times, element, repeats := cutRepeat(part); repeats {
				factor, part = factor*times, element
			} else if within, opens := strings.CutPrefix(part, "("); opens {
				factors, part = append(factors, factor), within
			} else {
				break
			}
		}
		name := strings.TrimRight(part, ")")
		stillOpen := len(factors) - (len(part) - len(name))
		size, known := typeSizes[name]
		if !known || stillOpen < 1 {
			return 0, false
		}
		bytes += factor * size
		factors = factors[:stillOpen]
	}
	return bytes, len(factors) == 1
}
