"""The `boundcalc` command: its exit statuses, and errors as one line."""

from __future__ import annotations

import atexit
import gc
import io
import re
import signal
import sys
from collections.abc import Sequence

import click

from boundcalc.cli.commands import application
from boundcalc.errors import BoundError

_CRASHED, _INTERRUPTED = 70, 130
#: Options that are often guessed: the parameter that a command has in their place, and what to type.
_GUESSES = {
    "--binary": ("bounds", "For scores of 0 and 1, give --bounds 0 1."),
    "--confidence": ("delta", "For 95% confidence, give --delta 5%."),
}
_AS_VALUE = ("values", "A parameter is given as NAME=VALUE, such as eps=1%.")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. Bad input gives one line on standard error and status 2.

    Status 1 is a verdict, "violated" or "not proved", so no accident may end with it.
    """
    if arguments is not None:
        return _run(list(arguments))
    _prepare_process()
    try:
        return _run(sys.argv[1:])
    except Exception:
        sys.excepthook(*sys.exc_info())
        return _CRASHED


def _prepare_process() -> None:
    # Importing SymPy makes many objects that live to the end. Sweeping them takes a fifth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if hasattr(signal, "SIGPIPE") and sys.argv[1:2] != ["repl"]:  # end as other tools do on a closed pipe
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)


def _run(words: list[str]) -> int:
    sys.set_int_max_str_digits(0)  # an exact n may have more digits than Python prints by default
    try:
        words = words or ["--help"]
        return (
            application(words[1:2] if words[0] == "--" else words[:1])(
                words, prog_name="boundcalc", standalone_mode=False
            )
            or 0
        )
    except (BoundError, OSError) as problem:
        message = str(problem)
    except MemoryError:
        message = "There is not enough memory for this input."
    except (click.Abort, KeyboardInterrupt):
        return _INTERRUPTED
    except click.ClickException as problem:
        message = _with_remedy(problem) + " See --help."
    from boundcalc.foundation.display import printable

    print("error:", printable(" ".join(message.split())), file=sys.stderr)
    return 2


def _with_remedy(problem: click.ClickException) -> str:
    """Click knows only the spelling of options, and would offer --by for --binary."""
    if isinstance(problem, click.NoSuchOption) and problem.ctx is not None:
        typed, names = problem.option_name, {each.name for each in problem.ctx.command.params}
        for name, remedy in _GUESSES.get(typed, _AS_VALUE), _AS_VALUE:
            if name in names:
                return f"No such option {typed!r}. {remedy}"
    message = re.sub(r"(?<![.?)])$", ".", problem.format_message())
    if isinstance(problem, click.MissingParameter) and (meaning := getattr(problem.param, "help", None)):
        return f"{message} {meaning}"
    return message
