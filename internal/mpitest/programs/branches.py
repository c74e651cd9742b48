"""Each story sends rank 1 another way at the line that is marked with its name, amid branches that differ and do no harm."""
import contextlib
import sys
import threading
import time

import numpy
from mpi4py import MPI

comm = MPI.COMM_WORLD
rank = comm.Get_rank()
TOLERANCE = 0.1


def harmless(step):
    total = 0
    for i in range(3 + 40 * rank):
        if i % (rank + 2) == 0:
            total += i
    if rank == 0 and step % 2:
        total = sum(x for x in range(5) if x)
    try:
        total //= rank
    except ZeroDivisionError:
        pass
    return total


def breaks():
    local = numpy.array([rank + 1.0 if rank != 1 else 0.5])
    for step in range(100):
        comm.allreduce(step)
        harmless(step)
        local /= 2
        if local[0] < TOLERANCE:  # here: breaks
            break
        if rank == 0:
            harmless(step)


def breaks_inline():
    step = 0
    while True:
        step += 1
        with contextlib.nullcontext():
            comm.allreduce(step)
            if step + (rank == 1) > 5: break  # here: breaks_inline
            harmless(step)


def loops_longer():
    step, steps = 0, 4 + (rank == 1)
    while (step < steps  # here: loops_longer
           and steps > 0):
        comm.allreduce(step)
        step += 1
        harmless(step)


def counts_rounds():
    steps = 4 - (rank == 1)
    for step in range(steps):  # here: counts_rounds
        harmless(step)
        comm.allreduce(step)


def skips_inline():
    for step in range(6):
        comm.bcast(step)
        harmless(step)
        if (step, rank) != (5, 1): comm.allreduce(step)  # here: skips_inline


class Mesh:
    def __init__(self):
        self.cells = 0 if rank == 1 else 8

    def exchange(self):
        harmless(1)
        if self.cells == 0:  # here: returns
            return None
        return comm.allreduce(self.cells)


def returns():
    comm.bcast(0)
    Mesh().exchange()


def check(values):
    for value in values:
        if value < 0:  # here: raises
            raise ValueError(value)


def raises():
    comm.bcast(0)
    try:
        with contextlib.nullcontext():
            check([3, -1 if rank == 1 else 2, 4])
        comm.allreduce(1)
    except ValueError:
        harmless(0)


def divides():
    comm.bcast(0)
    try:
        share = 1 / (rank - 1)  # here: divides
        comm.allreduce(share)
    except ZeroDivisionError:
        pass


def fail():
    sys.exit(0)


def exits():
    comm.bcast(0)
    harmless(1)
    if rank == 1:  # here: exits
        fail()
    comm.allreduce(1)


def forgets_to_send():
    for step in range(5):
        if rank == 0:
            for source in range(1, comm.size):
                comm.recv(source=source)
        elif rank * step != 4 or rank != 1:  # here: forgets_to_send
            comm.send(step, 0)
        comm.bcast(step)


def works_long():
    comm.bcast(0)
    total = 0
    for i in range(1_000_000):
        if i % 3 == rank:
            total += 1
    if rank != 1 and total > 0:  # here: works_long
        comm.allreduce(total)


def has_own_trace():
    seen = []

    def trace(frame, event, argument):
        seen.append(event)

    sys.settrace(trace)
    comm.bcast(0)
    del seen[:]
    harmless(0)
    if seen and sys.gettrace() is trace and rank != 1:  # here: has_own_trace
        comm.allreduce(1)


def sleeps():
    comm.bcast(0)
    harmless(1)
    while rank == 1:  # here: sleeps
        time.sleep(0.05)
    comm.allreduce(1)


def handles():
    comm.bcast(0)
    try:
        {0: "a", 2: "b"}[rank]  # here: handles
    except KeyError:
        comm.Barrier()
    comm.Allreduce(MPI.IN_PLACE, numpy.zeros(1))


def in_thread():
    def work():
        for step in range(4):
            comm.bcast(step)
            if step != 3 or rank != 1:  # here: in_thread
                comm.Allreduce(MPI.IN_PLACE, numpy.zeros(1))
        comm.Barrier()

    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


globals()[sys.argv[1]]()
comm.Barrier()
