"""Variables of every kind that is read, held in a sleep."""
import collections
import dataclasses
import enum
import os
import time

TOLERANCE = 1e-6
unused = 5


class Phase(enum.Enum):
    SOLVE = 2


class Slotted:
    __slots__ = ("low", "high", "unset")

    def __init__(self):
        self.low, self.high = 1, 2


@dataclasses.dataclass
class Grid:
    nx: int
    name: str


class Opaque:
    pass


class Solver:
    limit = 50

    def __init__(self):
        self.grid = Grid(64, "fine")
        self._round = 7

    @property
    def size(self):
        raise AssertionError("no Python may run")

    def solve(self, steps, *rest, quiet=True, **options):
        nothing, negative, huge, zero = None, -3, 2**70, 0
        half, whole, large, nan, wave = 0.5, 3.0, 1e22, float("nan"), 1 - 2j
        ascii, latin, wide, emoji, data, long = "a\n", "größe", "計算", "🙂", b"\x00\xff", "x" * 100000
        items, pair, one, many = [1, "b", [2.5]], (1, None), (1,), list(range(1000))
        table = {"tol": 0.1, "gone": 0, 3: (4, 5)}
        del table["gone"]
        large_table = {f"k{i}": i for i in range(300)}
        counts, members, rounds = collections.defaultdict(int, a=1), {1, 2}, range(2, 9)
        circle = []
        circle.append(circle)
        phase, slotted, opaque, impostor = Phase.SOLVE, Slotted(), Opaque(), type("int", (), {})()
        with_dict = Grid(1, "a")
        vars(with_dict)["extra"] = 2
        shared = 11

        def wait():
            print("ready", flush=True)
            time.sleep(600 + shared + steps + TOLERANCE)

        wait()
        later = 1


try:
    import numpy
    single, count, flag = numpy.float32(0.1), numpy.int16(-4), numpy.bool_(True)
    residual, matrix = numpy.array([2.5]), numpy.arange(12, dtype="int32").reshape(3, 4).T
    field, texts, swapped = numpy.zeros(100), numpy.array(["a"]), numpy.ones(2, dtype=">f8")
    field[50] = numpy.nan
    mapped = numpy.memmap(__file__, dtype="uint8", mode="r", shape=(4,))
    mapped_view = numpy.asarray(mapped)
except ImportError:
    pass

pid_is_set = os.getpid() > 0
Solver().solve(100, "x", depth=2)
