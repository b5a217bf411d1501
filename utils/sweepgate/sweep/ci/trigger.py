from sweepgate.core.github.event import Trigger
from sweepgate.core.github.event import require_trigger as read_trigger

__all__ = ["Trigger", "read_trigger"]
