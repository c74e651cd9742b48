import sys  # here: early

from mpi4py import MPI

comm = MPI.COMM_WORLD


def scaled(value):  # here: definition
    # here: comment
    result = value * 1000  # here: inside
    return result


for step in range(20):
    own = scaled(step) + sum(  # here: update
        n for n in [comm.rank])
    total = comm.allreduce(own)  # here: reduce
    own = 0  # here: after
