package mpi

import "testing"

func TestSizesOfSignatures(t *testing.T) {
	for signature, want := range map[string]int64{
		"MPI_INT": 4, "3*MPI_DOUBLE": 24, "2*(MPI_INT, 3*MPI_DOUBLE)": 56, "(MPI_CHAR, 2*(MPI_SHORT, MPI_INT), MPI_2INT)": 21,
		"": 0, "?": 0, "2*(MPI_INT, ?)": 0, "(MPI_INT": 0, "MPI_INT))": 0,
	} {
		if size, known := SizeOf(signature); known != (want > 0) || known && size != want {
			t.Errorf("%q has %d bytes, known %t", signature, size, known)
		}
	}
}

func TestTwoNamesOfOneTypeHaveOneRepresentation(t *testing.T) {
	if RepresentationOf("MPI_DOUBLE") != RepresentationOf("MPI_REAL8") || RepresentationOf("MPI_INT") == RepresentationOf("MPI_FLOAT") {
		t.Error("types are told apart by their names, or not at all")
	}
}
