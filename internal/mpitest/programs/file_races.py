# Right and wrong ways to share files from Python, named as in file_races.c.
import subprocess

from mpi4py import MPI

world = MPI.COMM_WORLD

for name in "none_unordered", "session_reopened":
    if world.rank == 0:
        open(name, "w").close()
    world.Barrier()
    if world.rank == 0:
        with open(name, "r+b", buffering=0) as file:
            file.write(b"result")  # the write
            subprocess.run(["true"], stdout=file, check=True)
    if name == "session_reopened":
        world.bcast(None)
    if world.rank == 1:
        with open(name) as file:
            file.read()  # the read
