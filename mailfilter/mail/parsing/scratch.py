"""Room for the output of compiled code, since a new array would cost more than most scans."""

import threading

import numpy as np

SIZE = (4 << 20) - 1  # pages never written take no memory; from 4 MiB, NumPy asks for huge ones


class _Scratch(threading.local):
    def __init__(self) -> None:
        self.array = np.empty(SIZE, np.uint8)
        self.written = self.array.data  # the same bytes, quicker to slice


scratch = _Scratch()  # copy out what you need before you call anything else that may use it
