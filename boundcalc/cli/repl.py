"""`boundcalc repl`: a Python prompt with the names loaded and formulas drawn in two dimensions."""

from __future__ import annotations

import builtins
import code
import contextlib
import sys
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import click

_BANNER = """\
boundcalc: bc, catalog, rules, s (symbols), check, falsify, plan, load, define, save, sqrt, log, exp, np,
           variables, derive, statistic, u_statistic, maximum, minimum.
Try: catalog.hoeffding    catalog.search("margin")    rules.union(catalog.hoeffding, size=s.size).steps
     derive(variables("X", bounds=(0, 1)).std())"""


def namespace() -> dict[str, Any]:
    import numpy as np
    import sympy

    import boundcalc as bc

    names = {"bc": bc, "np": np, "sympy": sympy, "s": bc.symbols, "symbols": bc.symbols}
    own = ["catalog", "rules", "check", "falsify", "plan", "load", "define", "save", "BoundError"]
    own += ["variables", "derive", "statistic", "u_statistic", "maximum", "minimum"]
    names |= {name: getattr(bc, name) for name in own}
    return names | {"Rational": sympy.Rational} | {name: _elementary(name) for name in ("sqrt", "log", "exp")}


def _elementary(name: str) -> Callable[..., Any]:
    """SymPy's function, which here also takes a quantity."""
    import sympy

    from boundcalc.quantities import Quantity

    def function(value: Any, *more: Any) -> Any:
        return getattr(Quantity if isinstance(value, Quantity) else sympy, name)(value, *more)

    return function


def shown(value: Any) -> str:
    """Formulas in two dimensions; any other value as Python prints it."""
    import sympy

    from boundcalc.formula.printing import pretty

    is_unicode = "utf" in (sys.stdout.encoding or "").lower()
    return pretty(value, is_unicode) if isinstance(value, sympy.Basic) else repr(value)


def _report(problem: BaseException) -> None:
    from boundcalc.foundation.display import printable

    print(f"{type(problem).__name__}: {printable(str(problem))}", file=sys.stderr)


class _Console(code.InteractiveConsole):
    def showtraceback(self) -> None:
        """A refusal is an answer, and needs no traceback."""
        from boundcalc.errors import BoundError

        if isinstance(problem := sys.exception(), BoundError):
            _report(problem)
        else:
            super().showtraceback()


def _display(value: Any) -> None:
    if value is not None:
        vars(builtins)["_"] = value
        print(shown(value))


def _plain_console(names: dict[str, Any]) -> None:
    with contextlib.suppress(ImportError):  # Windows has no readline
        import readline
        import rlcompleter

        readline.set_completer(rlcompleter.Completer(names).complete)
        readline.parse_and_bind(
            "bind ^I rl_complete" if "libedit" in (readline.__doc__ or "") else "tab: complete"
        )
    previous, sys.displayhook = sys.displayhook, _display
    try:
        _Console(names).interact(banner=_BANNER, exitmsg="")
    finally:
        sys.displayhook = previous


def _ipython(names: dict[str, Any]) -> None:
    import sympy
    from IPython.terminal.ipapp import TerminalIPythonApp

    from boundcalc.errors import BoundError

    app = TerminalIPythonApp.instance(user_ns=names, display_banner=False)
    app.initialize([])
    shell: Any = app.shell
    formatter = shell.display_formatter.formatters["text/plain"]
    formatter.for_type(sympy.Basic, lambda value, printer, _: printer.text(shown(value)))
    shell.set_custom_exc((BoundError,), lambda _, kind, problem, trace, tb_offset=None: _report(problem))
    shell.Completer.use_jedi = False  # it would build every entry to complete one name
    print(_BANNER)
    app.start()


@click.command()
@click.option("--plain", is_flag=True, help="Use Python's own console, even with IPython.")
def repl(plain: bool) -> None:
    """Open a prompt with the catalog and the rules loaded."""
    (_plain_console if plain or not find_spec("IPython") else _ipython)(namespace())


def command(name: str) -> click.Command:
    return repl
