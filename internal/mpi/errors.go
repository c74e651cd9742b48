package mpi

import (
	"fmt"
	"slices"
	"strings"
)

// ErrorClass is the class of an error that a call returned. The zero value is MPI_SUCCESS.
type ErrorClass uint8

// ErrorClasses names those of MPI 3 without "MPI_ERR_", from ErrorClass 1 on, which also stands for all that are not listed.
// Stored journals hold places in this list, so new classes go after all others.
var ErrorClasses = strings.Fields(`OTHER BUFFER COUNT TYPE TAG COMM RANK REQUEST ROOT GROUP OP TOPOLOGY DIMS ARG UNKNOWN TRUNCATE
	INTERN IN_STATUS PENDING KEYVAL NO_MEM BASE INFO_KEY INFO_VALUE INFO_NOKEY SPAWN PORT SERVICE NAME WIN SIZE DISP INFO LOCKTYPE
	ASSERT RMA_CONFLICT RMA_SYNC RMA_RANGE RMA_ATTACH RMA_SHARED RMA_FLAVOR FILE NOT_SAME AMODE UNSUPPORTED_DATAREP
	UNSUPPORTED_OPERATION NO_SUCH_FILE FILE_EXISTS BAD_FILE ACCESS NO_SPACE QUOTA READ_ONLY FILE_IN_USE DUP_DATAREP CONVERSION IO`)

const errorPrefix = "MPI_ERR_"

func (e ErrorClass) String() string {
	switch {
	case e == 0:
		return "MPI_SUCCESS"
	case int(e) > len(ErrorClasses):
		return fmt.Sprintf("MPI error class %d", e)
	}
	return errorPrefix + ErrorClasses[e-1]
}

// MarshalText makes a class its name in JSON.
func (e ErrorClass) MarshalText() ([]byte, error) { return []byte(e.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (e *ErrorClass) UnmarshalText(text []byte) error {
	*e = ErrorClass(1 + slices.Index(ErrorClasses, strings.TrimPrefix(string(text), errorPrefix)))
	return nil
}
