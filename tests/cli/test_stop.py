import json

import numpy as np
import pytest

import boundcalc as bc
from boundcalc.cli import main

TARGET = "--target 50% --expected 70% --delta 5% --power 80% --binary"
PLAN = {"target": 0.5, "expected": 0.7, "delta": 0.05, "power": 0.8, "binary": True, "sequential": True}


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def command(line, **files):
        for name, text in files.items():
            (tmp_path / name.replace("_", ".")).write_text(text)
        return main(line.split()), "".join(capsys.readouterr())

    return command


def lines(scores):
    return "".join(json.dumps({"id": at, "ok": bool(ok)}) + "\n" for at, ok in enumerate(scores))


@pytest.mark.parametrize(("rate", "status"), [(0.8, 0), (0.3, 1)])
def test_it_stops_on_the_row_where_python_does(run, rate, status):
    scores = np.random.default_rng(0).random(60) < rate
    n, line = bc.plan_target(**PLAN).run(scores).n, f"stop-target a.jsonl --column ok {TARGET}"
    code, text = run(line, a_jsonl=lines(scores[:n])[:-4])
    assert code == 3 and text.startswith(f"Go on: {n - 1} of") and "no line end" in text
    code, text = run(line, a_jsonl=lines(scores[:n]))
    assert code == status and text.startswith(f"Stop: {n} examples")
    code, text = run(f"{line} --json", a_jsonl=lines(scores))
    assert (code, json.loads(text)["n"], json.loads(text)["result"]["passed"]) == (status, n, not status)


@pytest.mark.parametrize(("text", "n"), [("", 0), ("sco", 0), ("score\n", 0), ("score\n0.5\n0.8", 1)])
def test_a_file_that_has_only_begun(run, text, n):
    code, printed = run("stop-interval a.csv --column score --eps 0.2 --delta 5% --bounds 0 1", a_csv=text)
    assert code == 3 and printed.startswith(f"Go on: {n} of")


def test_runs_are_paired_as_far_as_both_have_come(run):
    first, second = np.random.default_rng(0).random((2, 200)) < [[0.3], [0.8]]
    line = "stop-comparison a.jsonl b.jsonl --column ok --on id --gap 0.3 --delta 5% --power 80% --binary"
    for lengths in (9, 5), (5, 9):
        assert run(line, a_jsonl=lines(first[: lengths[0]]), b_jsonl=lines(second[: lengths[1]]))[
            1
        ].startswith("Go on: 5 of")
    code, text = run(line, a_jsonl=lines(first), b_jsonl=lines(second[:150]))
    assert code == 0 and "the second model is the better" in text


def test_a_sorted_file_is_bad_input(run):
    code, text = run(f"stop-target a.jsonl --column ok {TARGET}", a_jsonl=lines(np.arange(100) < 40))
    assert code == 2 and "sorted" in text


def test_a_missing_score_gets_only_advice_that_can_be_taken(run):
    code, text = run(f"stop-target a.csv --column ok {TARGET}", a_csv="id,ok\n1,true\n2,\n")
    assert code == 2 and "Give it a value" in text and "--missing" not in text
