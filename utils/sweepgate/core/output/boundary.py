"""The one place where an exception becomes a message and an exit code."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress

from sweepgate.core.errors import CannotCheck, ExitCode, SweepgateError
from sweepgate.core.findings import error
from sweepgate.core.output import Outcome
from sweepgate.core.output.safety import redact


def guarded(work: Callable[[], Outcome]) -> Outcome:
    """What `work` returns, or an outcome that says why it stopped."""
    try:
        return work()
    except SweepgateError as failure:
        return stopped(failure)
    except KeyboardInterrupt:
        return Outcome([error("interrupted", "Interrupted.")], exit_code=ExitCode.INTERRUPTED)
    except BrokenPipeError:
        # The reader has gone, as with `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Outcome()
    except OSError as fault:
        subject = f"{fault.filename}: " if fault.filename else ""
        return stopped(CannotCheck(f"{subject}{fault.strerror or fault}."))
    except Exception as fault:
        if os.environ.get("SWEEPGATE_TRACEBACK"):
            raise
        return _report_bug(fault)


def stopped(failure: SweepgateError) -> Outcome:
    return Outcome(failure.findings, exit_code=failure.exit_code)


def _report_bug(fault: Exception) -> Outcome:
    import traceback

    from sweepgate.core.cache import cache_dir

    fix = "Run it again with SWEEPGATE_TRACEBACK=1 and report the output."
    with suppress(OSError):
        log = cache_dir() / "crash.log"
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_text(redact("".join(traceback.format_exception(fault))), "utf-8", "backslashreplace")
        fix = f"Please report it with {log}."
    message = f"This is a bug in sweepgate: {type(fault).__name__}: {fault}"
    return Outcome([error("internal-error", message, fix=fix)], exit_code=ExitCode.BUG)
