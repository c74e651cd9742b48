"""Rank 0 leaves the loop a round early."""
from array import array

from mpi4py import MPI


def solve(rank):
    tol, local, sweeps = 1e-6, 0.5 + rank, 0
    total = array("d", [0])
    for iter in range(1000):
        if rank == 0 and iter == 689:
            break
        sweeps += 1
        MPI.COMM_WORLD.Allreduce(array("d", [local]), total)  # the others
    MPI.COMM_WORLD.Recv(total, 1)  # the suspect


solve(MPI.COMM_WORLD.rank)
