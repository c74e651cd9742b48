"""Python calls that pass through native code, on two threads."""
import ctypes
import threading
import time

libc = ctypes.CDLL(None)


def größe(a, b):
    time.sleep(600)  # here: sleep
    return 0


def numbers():
    compare = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(größe)
    pair = (ctypes.c_int * 2)()
    for _ in range(3):
        yield libc.qsort(pair, 2, 4, compare)  # here: qsort


def 計算():
    return sum(numbers())  # here: sum


def outer():
    計算()  # here: inner


def worker(started):
    started.set()
    time.sleep(600)  # here: worker


started = threading.Event()
threading.Thread(target=worker, args=(started,), daemon=True).start()
started.wait()
outer()  # here: outer
