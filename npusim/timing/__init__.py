"""The time model: a recorded instruction stream in, a timeline out."""

from npusim.timing.recorder import Recorder
from npusim.timing.timeline import Hotspot, Span, Timeline, Wait
from npusim.timing.trace import chrome_trace

__all__ = ["Hotspot", "Recorder", "Span", "Timeline", "Wait", "chrome_trace"]
