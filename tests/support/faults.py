"""Trouble on demand. An operation is `push`, `blob`, `*` (any API request) or a function of the routes."""

from collections.abc import Callable
from dataclasses import dataclass

from sweepgate.cli.standin.http import HttpReply, refusal
from sweepgate.cli.standin.remote import Remote
from sweepgate.cli.standin.routes import ROUTES
from sweepgate.cli.standin.state import SimulatedClock

Serve = Callable[[], HttpReply]
Effect = Callable[[Serve], HttpReply | None]

# Logs each push, and breaks those that `_break_pushes` names. Its parent is the push's `git receive-pack`.
_HOOK = """\
#!/bin/sh
read -r n < push-count
case $1 in
prepared)
    echo $((n + 1)) > push-count
    test ! -e "before-push-$((n + 1))" ;;
committed)
    cat >> push-log
    test ! -e "after-push-$n" || kill -9 $PPID ;;
esac
"""


@dataclass
class _Fault:
    operation: str
    effect: Effect
    skip: int
    times: int


def cut_short(body: bytes) -> HttpReply:
    """A reply that ends halfway through its body."""
    return HttpReply(200, body[: len(body) // 2], {"Content-Length": str(len(body)), "Connection": "close"})


class Faults:
    """Each fault lets `skip` matching requests pass, then strikes `times` in a row."""

    def __init__(self, remote: Remote, clock: SimulatedClock) -> None:
        self._remote = remote.path
        (remote.path / "push-count").write_text("0\n")
        (remote.path / "hooks/reference-transaction").write_text(_HOOK)
        self._clock = clock
        self._planned: list[_Fault] = []

    def fail(self, operation: str, status: int | None = 502, *, skip: int = 0, times: int = 1) -> None:
        """Fail before anything lands. With no status, hang up."""
        if operation == "push":
            return self._break_pushes("before", skip, times)
        return self.add(
            operation, lambda _: refusal(status, "Injected fault") if status else None, skip, times
        )

    def lose_reply(self, operation: str, status: int | None = None, *, skip: int = 0, times: int = 1) -> None:
        """Let the request land, then hang up, or answer with `status`."""

        def land(serve: Serve) -> HttpReply | None:
            serve()
            return refusal(status, "Injected fault") if status else None

        if operation == "push":
            return self._break_pushes("after", skip, times)
        return self.add(operation, land, skip, times)

    def rate_limit(
        self, operation: str = "*", kind: str = "primary", *, seconds: int = 30, skip: int = 0, times: int = 1
    ) -> None:
        """`kind` is `primary`, `retry-after`, or `secondary`, which says nothing of how long to wait."""

        def limited(_: Serve) -> HttpReply:
            reset = {
                "x-ratelimit-remaining": "0",
                "x-ratelimit-reset": f"{self._clock.now().timestamp() + seconds:.0f}",
            }
            return {
                "primary": refusal(403, "API rate limit exceeded", reset),
                "retry-after": refusal(429, "Too many requests", {"retry-after": str(seconds)}),
                "secondary": refusal(403, "You have exceeded a secondary rate limit"),
            }[kind]

        self.add(operation, limited, skip, times)

    def before(self, operation: str, act: Callable[[], object], *, skip: int = 0) -> None:
        """Do something just before a request is served, such as moving a branch."""

        def raced(serve: Serve) -> HttpReply:
            act()
            return serve()

        self.add(operation, raced, skip)

    def add(self, operation: str, effect: Effect, skip: int = 0, times: int = 1) -> None:
        known = ["*", "blob", *(route.handle.__name__ for route in ROUTES)]
        if operation not in known:
            raise ValueError(f"{operation} is not one of {known}")
        self._planned.append(_Fault(operation, effect, skip, times))

    def clear(self) -> None:
        self._planned.clear()
        for marker in self._remote.glob("*-push-*"):
            marker.unlink()

    def _break_pushes(self, when: str, skip: int, times: int) -> None:
        """Make coming pushes fail, `before` or `after` they land."""
        first = int((self._remote / "push-count").read_text()) + skip + 1
        for number in range(first, first + times):
            (self._remote / f"{when}-push-{number}").touch()

    def apply(self, operation: str, serve: Serve) -> HttpReply | None:
        names = (operation,) if operation == "blob" else (operation, "*")
        for fault in self._planned:
            if fault.operation in names and fault.times:
                if not fault.skip:
                    fault.times -= 1
                    return fault.effect(serve)
                fault.skip -= 1
        return serve()
