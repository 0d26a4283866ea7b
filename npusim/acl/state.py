"""What ACL keeps for a process: the chip, its memory, and the streams with their queued work."""

from dataclasses import dataclass, field
from typing import Any

from npusim.acl.constants import ACL_ERROR_RT_CONTEXT_NULL, ACL_ERROR_RT_PARAM_INVALID
from npusim.acl.memory import DeviceMemory
from npusim.acl.status import Refusal
from npusim.acl.task import Work
from npusim.host.run import Run
from npusim.machine.options import Options


@dataclass(eq=False, repr=False)
class aclrtStream:
    queued: list[Work] = field(default_factory=list)
    #: The Run of each call that the last synchronisation carried out: tiling, findings and time.
    runs: list[Run] = field(default_factory=list)

    def synchronize(self) -> None:
        """Carry out the queued calls in order. Those behind a failed one are dropped."""
        tasks, self.queued = self.queued, []
        if tasks:
            self.runs = []
        for done, task in enumerate(tasks, 1):
            try:
                task.carry_out(self.runs)
            except Refusal as refusal:
                dropped = f"\n{len(tasks) - done} later call(s) on the stream did not run" * (
                    done < len(tasks)
                )
                raise Refusal(refusal.status, f"{refusal}{dropped}") from None


@dataclass
class State:
    #: Set between aclInit and aclFinalize.
    options: Options | None = None
    #: The default stream and those created. Empty while no device is set.
    streams: list[aclrtStream] = field(default_factory=list)
    memory: DeviceMemory = field(default_factory=DeviceMemory)

    def require_device(self, status: int = ACL_ERROR_RT_CONTEXT_NULL) -> Options:
        if self.options is None or not self.streams:
            missing = "aclrtSetDevice" if self.options else "aclInit and aclrtSetDevice"
            raise Refusal(status, f"no device is set: call {missing} first")
        return self.options

    def stream(self, handle: Any, status: int = ACL_ERROR_RT_PARAM_INVALID) -> aclrtStream:
        """None is the default stream."""
        if handle is None:
            return self.streams[0]
        if not isinstance(handle, aclrtStream):
            raise Refusal(
                status, f"stream must come from aclrtCreateStream, not be a {type(handle).__name__}"
            )
        if handle not in self.streams:
            raise Refusal(status, "the stream has been destroyed")
        return handle

    def queued(self) -> list[Work]:
        return [task for stream in self.streams for task in stream.queued]


STATE = State()
