"""Prints what Python draws from the system, and sleeps between messages."""
import os
import random
import threading
import time

early = (hash("seed"), random.random(), time.time(), os.urandom(4).hex())

from mpi4py import MPI  # noqa: E402

comm = MPI.COMM_WORLD
time.sleep(0.01)
threading.Event().wait(0.01)
seen = comm.gather((early, list({"a", "b", "c", "d"}), time.monotonic(), MPI.Wtime()))
if comm.rank == 0:
    print("result", seen)
