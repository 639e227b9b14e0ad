import json
import subprocess
import sys

import pytest
from mpmath import mp

from boundcalc.cli import main


def as_json(capsys, command):
    assert main([*command.split(), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("values", ["eps=0.01 delta=0.05", "eps=1% delta=1/20", "eps=1e-2 delta=5%"])
def test_solve(capsys, values):
    assert as_json(capsys, f"solve hoeffding n {values} width=1")["result"] == 18445


def test_solve_with_a_huge_class_a_side_and_a_list(capsys):
    data = as_json(capsys, "solve finite_class_uniform eps n=1e6 delta=5% size=2^2000 width=1")
    assert data["result"] == pytest.approx(0.026362693722133220, rel=1e-14)
    assert as_json(capsys, "solve hoeffding n eps=[0.1,0.01] delta=0.05 width=1 --side upper")["result"] == [
        150,
        14979,
    ]


@pytest.mark.parametrize("digits", [5, 17, 30, 41])
def test_printed_digits_stay_on_the_safe_side(capsys, digits):
    printed = as_json(capsys, f"solve hoeffding eps n=100 delta=0.05 width=1 --digits {digits}")["result"]
    with mp.workdps(80):
        assert 0 <= mp.mpf(printed) / mp.sqrt(mp.log(40) / 200) - 1 < mp.mpf(10) ** -digits


def test_a_vacuous_bound_says_so(capsys):
    assert main(["solve", "hoeffding", "delta", "n=50", "eps=0.05", "width=1"]) == 0
    assert "delta = 1.0  (vacuous" in capsys.readouterr().out


def test_list_and_show(capsys):
    assert as_json(capsys, "list hoefding")["entries"][0]["id"] == "hoeffding"
    assert list(as_json(capsys, "show hoeffding")["parameters"]) == ["n", "eps", "delta", "width"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("show hoefding", "Did you mean hoeffding"),
        ("show missing.toml", "missing.toml"),
        ("solve hoeffding", "Missing argument"),
        ("solve hoeffding eps=0.1 delta=0.05", "Name the parameter"),
        ("solve hoeffding n eps=0.1 delta=0.05", "needs width"),
        ("solve hoeffding n eps=0.1 delta=5 width=1", "For 5%"),
        ("solve hoeffding n eps=nan delta=0.05 width=1", "eps must be"),
        ("solve hoeffding n eps=0,1 delta=0.05 width=1", "has a comma"),
        ("solve hoeffding n eps=len([1]) delta=0.05 width=1", "len is not"),
        ("solve hoeffding n eps=abc delta=0.05 width=1", "abc"),
        ("solve hoeffding n eps=9^9^9 delta=0.05 width=1", "million digits"),
        ("solve hoeffding n eps=0.1 eps=0.2", "twice"),
        ("solve hoeffding n \x1b[31m=1", r"\x1b"),
        ("solve hoelder n", "nothing to solve"),
        ("show hoelder dim=3", "nothing to solve"),
        ("frobnicate", "No such command"),
        ("solve hoeffding n --eps 0.1", "NAME=VALUE"),
        ("quantile run.csv --colum ms", "Did you mean '--column'"),
        ("interval run.csv --binary", "--bounds 0 1"),
        ("plan --eps 1% --confidence 95%", "--delta 5%"),
        ("plan-comparison --gap 3% --binary", "false finding"),
        ("interval --successes 3", "both --successes and --n"),
    ],
)
def test_bad_input_gives_one_line(capsys, command, cause):
    assert main(command.split()) == 2
    output = capsys.readouterr()
    assert (output.out, output.err.count("\n")) == ("", 1)
    assert cause in output.err


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import boundcalc", "scipy matplotlib sympy numpy pytest hypothesis"),
        ("from boundcalc.cli import main; main(['list'])", "scipy matplotlib sympy"),
        (
            "from boundcalc.cli import main; main('solve hoeffding n eps=1% delta=5% width=1'.split())",
            "scipy matplotlib",
        ),
    ],
)
def test_start_up_loads_only_what_it_needs(code, absent):
    probe = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", probe], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "boundcalc" in loaded
    assert not set(absent.split()) & set(loaded)
