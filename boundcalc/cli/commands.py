"""Every command, in the order of `--help`, which lists them without loading any."""

from __future__ import annotations

from collections.abc import Collection
from importlib import import_module

import click

from boundcalc import __version__
from boundcalc.errors import BoundError

#: By the module whose `command(name)` builds it: each command's name, and what it is for.
_COMMANDS = {
    "builder": {
        "plan": "How many examples an error needs, or what so many prove.",
        "plan-interval": "How many examples give limits of a chosen width.",
        "plan-target": "How many examples show that a mean meets a target.",
        "plan-comparison": "How many examples tell two models apart.",
        "interval": "Limits on a mean or a rate.",
        "difference": "Limits on the difference of two means.",
        "metric": "Limits on accuracy, precision, recall, F1 or AUC.",
        "ratio": "Limits on a ratio of two means.",
        "quantile": "Limits on a quantile.",
        "median-of-means": "Limits on the mean of heavy-tailed values.",
        "rank": "Which models are proved better than which.",
        "certify": "Limits on the risks of many candidates at once.",
        "threshold": "The confidence above which answers are seldom wrong.",
        "control-risk": "The boldest setting whose risk meets a target.",
        "conformal": "A threshold for prediction sets.",
    },
    "stop": {
        "stop-interval": "Whether a growing file gives a mean to within eps yet.",
        "stop-target": "Whether a growing file settles a test of a target yet.",
        "stop-comparison": "Whether growing files show which model is better yet.",
    },
    "entries": {
        "list": "List or search the catalog.",
        "show": "Print an entry of the catalog.",
        "solve": "Solve an entry for one parameter.",
    },
    "derive": {"derive": "Bound any quantity that you write."},
    "check": {
        "check": "Compare a bound with exact laws and simulations.",
        "falsify": "Search for a counterexample to a bound.",
    },
    "repl": {"repl": "Open a prompt with the catalog and the rules loaded."},
}
#: The headings of `--help`, by the first command under each.
_HEADINGS = {
    "plan": "Plan a sample size",
    "interval": "Find what a file of results proves",
    "stop-interval": "Stop early",
    "list": "Work with theorems",
}


class _Application(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: list[tuple[str, list[tuple[str, str]]]] = []
        width = max(map(len, self.commands))
        for name, command in self.commands.items():
            if name in _HEADINGS:
                sections.append((_HEADINGS[name], []))
            sections[-1][1].append((name.ljust(width), command.short_help or ""))
        for heading, rows in sections:
            with formatter.section(heading):
                formatter.write_dl(rows)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Click would keep the last value of an option that is typed twice."""
        name, command, rest = super().resolve_command(ctx, args)
        typed = command.make_parser(click.Context(command, ctx)).parse_args(list(rest))[2] if command else []
        for option in typed:
            if not option.multiple and typed.count(option) > 1:
                names = "/".join(option.opts[:1] + option.secondary_opts)
                raise BoundError(f"{names} is given twice. Keep one.")
        return name, command, rest


def application(loaded: Collection[str] | None = None) -> click.Group:
    """All the commands. With `loaded`, the others are only listed."""
    group = _Application(
        help="Concentration inequalities and learning theory as numbers you can rely on.",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    click.version_option(__version__, message="%(version)s")(group)
    for module, summaries in _COMMANDS.items():
        for name, summary in summaries.items():
            is_loaded = loaded is None or name in loaded
            command = (
                import_module(f"{__package__}.{module}").command(name) if is_loaded else click.Command(name)
            )
            command.short_help = summary
            group.add_command(command, name)
    return group
