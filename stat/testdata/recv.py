from mpi4py import MPI


def wait():
    MPI.COMM_WORLD.Recv(bytearray(4), source=0)  # here: recv


wait()  # here: wait
