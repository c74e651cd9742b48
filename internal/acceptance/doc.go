// Package acceptance tests the real binary on real MPI jobs. It has no code of its own.
package acceptance
