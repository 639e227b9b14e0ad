"""A command follows from a procedure's record alone."""

from __future__ import annotations

import subprocess
import sys
from dataclasses import dataclass

import pytest

from boundcalc import __version__, procedures
from boundcalc.cli import application, main
from boundcalc.cli.builder import procedure_command
from boundcalc.foundation.arguments import Number, Pair
from boundcalc.foundation.display import Sheet
from boundcalc.procedures.common.record import GROUPS, Column, Procedure
from boundcalc.procedures.common.results import Guarantee


@dataclass(frozen=True, repr=False, kw_only=True)
class Echo(Guarantee):
    given: dict

    def sheet(self):
        return Sheet(
            str({key: getattr(value, "tolist", lambda v=value: v)() for key, value in self.given.items()})
        )


def echo(
    truth: list,
    score: list,
    *,
    weight: Number,
    bounds: Pair | None = None,
    groups: list = (),
    proxy: list = (),
) -> Echo:
    """What a new procedure is given."""
    return Echo(given=locals(), delta=0.05, hypotheses=())


def test_a_new_procedure_gets_the_file_options(tmp_path, capsys):
    (path := tmp_path / "new.csv").write_text("id,y,s,judge,split\n7,cat,1,0.5,a\n8,2.0,0,0.25,a\n9,,,,b\n")
    columns = (Column("truth", "", "ids"), Column("score", ""), GROUPS, Column("proxy", ""))
    app = procedure_command(Procedure(echo, columns))
    line = "y s --weight 5% --bounds 0 1 --proxy judge --group id --where split=a"
    assert app([str(path), *line.split()], standalone_mode=False) == 0
    assert capsys.readouterr().out == (
        "{'truth': ['cat', '2'], 'score': [1.0, 0.0], 'weight': '5%', 'bounds': ('0', '1'), "
        "'groups': [7, 8], 'proxy': [0.5, 0.25]}\n"
    )


def test_every_option_of_a_procedure_is_offered_with_help():
    commands = application().commands
    records = [procedures.find(name) for name in procedures.names() if name.replace("_", "-") in commands]
    python_only = {"cdf_band", "margin_certificate", "rademacher", "sequence", "sequence_difference"}
    assert set(procedures.names()) - {record.name for record in records} == python_only
    for record in records:
        offered = {each.name: each.help for each in commands[record.name.replace("_", "-")].params}
        assert all(offered.values())
        assert {option.name for option in record.options} - offered.keys() <= set(record.python_only)
        assert offered.keys() & set(record.python_only) <= {"column", "by", "on"}  # the file options' own


@pytest.mark.parametrize(
    "content", ["id,score\na,1\nb,0.5\n", '[{"id": 1, "score": 1}, {"id": 2, "score": 0.5}]']
)
def test_a_small_file_loads_no_large_library(content):
    script = (
        "import sys; from boundcalc.cli import main; main('interval - --column score --bounds 0 1'.split()); "
        "print(sorted({'sympy', 'pandas', 'scipy.stats', 'scipy.optimize'} & sys.modules.keys()))"
    )
    done = subprocess.run([sys.executable, "-c", script], input=content, capture_output=True, text=True)
    assert (done.stdout[:8], done.stdout[-3:]) == ("With 95%", "[]\n")


def test_the_list_of_commands_loads_none_of_them():
    script = "import sys; from boundcalc.cli import main; main([]); print('numpy' in sys.modules)"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "stop-target" in printed and printed.endswith("False\n")


def test_help_has_every_command_under_a_heading_and_a_plan_leads_with_its_own_options(capsys):
    assert main(["--help"]) == main(["plan-target", "--help"]) == main(["--version"]) == 0
    printed = capsys.readouterr().out
    assert all(f"\n  {name} " in printed for name in application().commands)
    assert printed.index("Stop early:") < printed.index("stop-target") < printed.index("Work with theorems:")
    assert printed.index("--target") < printed.index("--column")
    assert printed.endswith(f"\n{__version__}\n")
