"""A core's pipes, and the vector clocks that give happens-before between them."""

from typing import Final

NAMES = ("S", "V", "MTE2", "MTE3")
PIPES = range(len(NAMES))
S: Final = 0
V: Final = 1
MTE2: Final = 2
MTE3: Final = 3
#: The pipes that a vector core has. Another kind of core would add its own to NAMES, and list them here.
VECTOR_CORE = (S, V, MTE2, MTE3)

#: For each pipe, the number of the last instruction that has finished there when a flag is raised.
Token = list[int]

#: Later than any instruction.
ALWAYS: Final = 1 << 60


def event_name(source: int, target: int) -> str:
    """The HardEvent by which `target` waits for `source`."""
    return f"{NAMES[source]}_{NAMES[target]}"


def catch_up(done: list[int], token: Token) -> None:
    """Acquire `token`: what happens before it now happens before the pipe whose clock is `done`."""
    for pipe in range(len(token)):
        if token[pipe] > done[pipe]:
            done[pipe] = token[pipe]


class Clocks:
    """Instructions are numbered in program order. `done[p][q]` is the last one of pipe q that is sure
    to have finished before the next one of pipe p starts."""

    def __init__(self, pipes: tuple[int, ...], in_order: tuple[int, ...]) -> None:
        self._in_order = in_order
        self.done = [[0] * len(PIPES) if pipe in pipes else [] for pipe in PIPES]

    def reset(self) -> None:
        """Nothing has run yet."""
        for done in self.done:
            done[:] = [0] * len(done)
        for pipe in self._in_order:
            self.done[pipe][pipe] = ALWAYS

    def signal(self, pipe: int, now: int) -> Token:
        """What happens before a flag that is raised on `pipe` after instruction `now`."""
        token = self.done[pipe].copy()
        token[pipe] = now
        return token

    def wait(self, pipe: int, token: Token) -> None:
        """Hold `pipe` until `token` fires. The scalar pipe issues all work, so its wait holds every pipe."""
        for done in self.done if pipe == S else (self.done[pipe],):
            if done:
                catch_up(done, token)

    def barrier(self, pipe: int | None, now: int) -> None:
        """Let `pipe`, or with None every pipe, finish its earlier work first."""
        if pipe is None:
            self.wait(S, [now] * len(PIPES))
        elif self.done[pipe][pipe] < now:
            self.done[pipe][pipe] = now
