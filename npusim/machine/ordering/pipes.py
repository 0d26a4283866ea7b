"""The four pipes of a vector core, and the vector clocks that say what each has waited for."""

import sys

S, V, MTE2, MTE3 = PIPES = range(4)
NAMES = ("S", "V", "MTE2", "MTE3")

#: For each pipe, the number of the last instruction that has finished there when a flag is raised.
Token = list[int]

_ALWAYS = sys.maxsize


def event_name(source: int, target: int) -> str:
    """The HardEvent by which `target` waits for `source`."""
    return f"{NAMES[source]}_{NAMES[target]}"


def catch_up(done: list[int], token: Token) -> None:
    """Let one pipe know all that `token` vouches for."""
    s, v, mte2, mte3 = token  # unrolled: every queue call comes through here
    if s > done[0]:
        done[0] = s
    if v > done[1]:
        done[1] = v
    if mte2 > done[2]:
        done[2] = mte2
    if mte3 > done[3]:
        done[3] = mte3


class Clocks:
    """Instructions are numbered in program order. `done[p][q]` is the last one of pipe q that is sure
    to have finished before the next one of pipe p starts."""

    def __init__(self, in_order: tuple[int, ...]) -> None:
        self._in_order = in_order
        self.done = [[0, 0, 0, 0] for _ in PIPES]

    def reset(self) -> None:
        """Nothing has run yet."""
        for done in self.done:
            done[:] = 0, 0, 0, 0
        for pipe in self._in_order:
            self.done[pipe][pipe] = _ALWAYS

    def signal(self, pipe: int, now: int) -> Token:
        """What a flag raised on `pipe` after instruction `now` vouches for."""
        token = self.done[pipe].copy()
        token[pipe] = now
        return token

    def wait(self, pipe: int, token: Token) -> None:
        """Hold `pipe` until `token` fires. The scalar pipe issues all work, so its wait holds every pipe."""
        for done in self.done if pipe == S else (self.done[pipe],):
            catch_up(done, token)

    def barrier(self, pipe: int | None, now: int) -> None:
        """Let `pipe`, or with None every pipe, finish its earlier work first."""
        if pipe is None:
            self.wait(S, [now] * 4)
        elif self.done[pipe][pipe] < now:
            self.done[pipe][pipe] = now
