"""Writing an array that may not fit in memory."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike, NDArray

from skyshift.files import atomic


@contextmanager
def array_file(
    path: Path, dtype: DTypeLike, shape: tuple[int, ...]
) -> Iterator[Callable[[int, NDArray], None]]:
    """Yield a function that puts rows into a .npy file from an index on. Each row must be put.

    A memory map would do the same, but ends the process with SIGBUS when the disk fills.
    """
    kind = np.dtype(dtype)
    with atomic(path) as temporary, temporary.open("wb") as file:
        header = {"descr": kind.str, "fortran_order": False, "shape": tuple(map(int, shape))}
        np.lib.format.write_array_header_1_0(file, header)
        start, row_bytes = file.tell(), kind.itemsize * math.prod(shape[1:])

        def put(index: int, rows: NDArray) -> None:
            file.seek(start + index * row_bytes)
            file.write(rows.astype(kind).tobytes())

        yield put
