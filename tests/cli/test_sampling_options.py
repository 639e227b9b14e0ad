"""Strata, judges, pools and simultaneous results from a file give what the Python call gives."""

import json

import numpy as np
import pandas as pd
import pytest

import boundcalc as bc
from boundcalc.cli import main

RNG = np.random.default_rng(0)
OK, TASK, COST = RNG.random(90) < 0.7, np.repeat(["a", "b"], [30, 60]), RNG.integers(1, 50, 90)
JUDGE = OK ^ (RNG.random(90) < 0.1)


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    human = pd.array([*OK[:40], *[None] * 50], "boolean")
    pd.DataFrame({"ok": OK, "task": TASK, "judge": JUDGE, "human": human, "cost": COST}).to_csv(
        tmp_path / "a.csv", index=False
    )
    monkeypatch.chdir(tmp_path)

    def run(options):
        code, (out, error) = main(["interval", "a.csv", *options.split(), "--json"]), capsys.readouterr()
        return code, json.loads(out) if out else error

    return run


@pytest.mark.parametrize(
    ("options", "data", "arguments"),
    [
        (
            "--column ok --strata task --weights a=1,b=3 --plot s.svg",
            OK,
            {"strata": TASK, "weights": {"a": 1, "b": 3}},
        ),
        ("--column ok --population 200 --require-above 50%", OK, {"population": 200, "require_above": 0.5}),
        (
            "--column human --proxy judge --unlabelled --population 90",
            OK[:40],
            {"proxy": JUDGE[:40], "unlabelled": JUDGE[40:], "population": 90},
        ),
        (
            "--column cost --bounds 0 inf --side lower --plot c.svg",
            COST,
            {"bounds": (0, np.inf), "side": "lower"},
        ),
    ],
)
def test_a_command_gives_what_the_call_gives(run, options, data, arguments):
    (code, found), expected = run(options), bc.interval(data, **arguments).to_dict()
    assert code == 0
    assert all(found[key] == expected[key] for key in ("low", "high", "method", "subject", "strata"))


def test_results_by_a_column_can_hold_at_once_and_be_drawn(run, tmp_path):
    _, found = run("--column ok --by task --simultaneous --plot by.svg")
    expected = bc.interval(OK, subgroups=TASK, simultaneous=True)
    assert [(each["low"], each["delta"]) for each in found["results"]] == [
        (low, 0.05) for low in expected.low
    ]
    assert "all at once" in (tmp_path / "by.svg").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--column ok --simultaneous", "Add --by"),
        ("--column ok --proxy judge", "pass --unlabelled"),
        ("--column ok --strata task --weights a=1", "lacks the stratum 'b'"),
        ("--column ok --group task --mean-over rows", "--largest-group"),
        ("--column cost --bounds 0 inf", "--side lower"),
        ("--column cost --bounds 10 inf --side lower", "outside the bounds"),
    ],
)
def test_a_slip_is_named_in_the_commands_own_words(run, options, message):
    code, error = run(options)
    assert code == 2 and message in error


def test_options_name_padded_ids_as_the_file_does(tmp_path, capsys):
    (path := tmp_path / "padded.csv").write_text("task,ok\n01,true\n01,false\n02,true\n")
    weighted = ["interval", str(path), "--column", "ok", "--strata", "task", "--json", "--weights"]
    assert main([*weighted, "01=1,02=3"]) == 0
    assert json.loads(capsys.readouterr().out)["estimate"] == 0.875
    assert main([*weighted, "01=1,1=0,02=3"]) == 2
    assert main(["metric", "recall", str(path), "task", "task", "--positive", "01"]) == 0
