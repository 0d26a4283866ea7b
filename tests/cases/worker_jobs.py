"""Jobs for the tests of Workers. Other processes import them from here."""

import os
import time
from pathlib import Path


def square(n):
    return n * n


def pid(_):
    return os.getpid()


def die_once(marker, n):
    """Ends its worker the first time that it is given 7."""
    if n == 7 and not Path(marker).exists():
        Path(marker).touch()
        os._exit(9)
    return n * n


def die_always(n):
    return os._exit(9) if n == 1 else n * n


def announce_and_sleep(folder):
    Path(folder, str(os.getpid())).touch()
    time.sleep(600)


class Stubborn(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


def fail(kind):
    raise Stubborn("this", "that") if kind == "stubborn" else KeyError(kind)
