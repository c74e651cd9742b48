"""Ways in which a Python rank leaves the way of the others. The argument names one."""
import contextlib
import sys

from mpi4py import MPI

comm = MPI.COMM_WORLD


@contextlib.contextmanager
def timed():
    try:
        yield
    finally:
        comm.Barrier()


def raises_exit():
    if comm.rank == 1:
        raise SystemExit  # here: raises_exit
    comm.bcast(None, root=1)


def unwinds():
    with timed():
        size = {0: 8}[comm.rank]  # here: unwinds
        comm.Allreduce(MPI.IN_PLACE, [bytearray(size), MPI.BYTE], MPI.BOR)


class Grid:
    def __del__(self):
        comm.Barrier()  # here: collects


def collects():
    grid = Grid()
    if comm.rank == 1:
        del grid
    comm.Allreduce(MPI.IN_PLACE, [bytearray(8), MPI.BYTE], MPI.BOR)


def set_order():
    fields = {"field %d" % n: n for n in range(2000)}
    for name in set(fields):
        comm.sendrecv(name, 1 - comm.rank, fields[name], None, 1 - comm.rank, fields[name])  # here: set_order


def caught_exit():
    """The exit that was caught is not why rank 1 ends early."""
    with contextlib.suppress(SystemExit):
        sys.exit(5)
    if comm.rank == 0:
        comm.recv(source=1)  # here: caught_exit


def healthy():
    class Done(SystemExit):
        pass

    print(sys.exit, sys.exit.__name__, sys.exit.__doc__, sys.exit.__self__.__name__)
    for leave in (sys.exit, lambda: sys.exit((1, 2)), lambda: sys.exit(1, 2), lambda: exec("raise Done('why')", {"Done": Done})):
        try:
            leave()
        except BaseException as error:
            comm.Barrier()
            print(repr(error), getattr(error, "code", None), error.__context__, sys.exc_info()[0], sys.getrefcount(error))
    sys.exit(7)


globals()[sys.argv[1]]()
