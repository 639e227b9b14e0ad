import bz2
import json
import pickle
from decimal import Decimal

import pyarrow as pa
import pytest

from boundcalc import BoundError
from boundcalc.files import ColumnPath, Request, read_samples
from tests.files.writers import FORMATS, archive, columnar, lines, workbook

FROM_R = '"id"\t"score"\n"1"\t"a"\t1\n"2"\t"b"\t0\n"3"\t"c"\t1\n'
CLEAN = "id,score\n1,0.25\n2,0.5\n3,1\n"
RECORDS = [{"id": 1, "score": 0.25}, {"id": 2, "score": 0.5}, {"id": 3, "score": 1}]
LINES = lines(RECORDS)
LOG = {
    "id": "run",
    "samples": [{"id": at // 2, "scores": {"match": {"value": grade}}} for at, grade in enumerate("CCIC")],
}
WIDE = {"bounds": (0, 10**7)}


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n") + "\r\n\r\n",
        "Run 3, Monday\n\nid; SCORE \n1;0,25\n;\n   \n2; 0,5\n\n3;1,0",
        "[draft] results\nsep=|\nid|score\n1|25%\n2|5e-1\n3|TRUE\n",
        "[2024] results\n" + CLEAN,
        ',text,score\n0,"two\nlines",0.25\n#1,"a ""b"", c",0.5\n2,\'tis,1\n',
        "score\n0,25\n0,5\n1\n",
        "Score,\n" + CLEAN,
        "\tscore\n0\t0.25\n1\t0.5\n2\t1\n",
        "score\nMonday\n" + CLEAN,
        ",tag,score\n0,x,0.25\n1,score,0.5\n2,y,1\n",
        'text\tscore\n"two\nlines"\t0.25\n"a\tb"\t0.5\n"Hi" she said, 5" tall\t1\n',
        '"id" "score"\n"1" "a" 0.25\n"2" "b" 0.5\n"3" "c" 1\n',
        "x" * 140_000 + CLEAN,
        LINES + "\n\n",
        "\ufeff" + LINES.replace("}", ', "text": "\\ud83d"}'),
        "\n".join(json.dumps(record, indent=1) for record in RECORDS),
        '{"score": [0.25, "0.5", true]}',
        workbook(
            Notes=[["read me"]], Run=[["Run 3"], [], ["id", "score"], [1, 0.25], [], [2, "0.5"], [3, True]]
        ),
    ],
    ids=lambda content: repr(content[:10]),  # a workbook goes on with the time at which it was made
)
def test_forms_of_one_table(scores, content):
    assert scores(content, name="sigma_0.25") == [0.25, 0.5, 1]


@pytest.mark.parametrize(
    "content", ["0.25\n0.5\n1\n", "loss\n0,25\n0,5\n1\n", "[0.25, 0.5, 1]", "loss,\n0.25,\n0.5,\n1,"]
)
def test_a_lone_column_needs_no_name(scores, content):
    assert scores(content, columns=[""]) == [0.25, 0.5, 1]


def test_a_first_label_is_not_taken_for_a_header(samples, scores):
    assert scores("C\nI\nC\n", columns=[""], labels={"c": 1, "i": 0}) == [1, 0, 1]
    assert samples("timeout\n1\n", columns=[""])[0].notes == ("Took 'timeout' as the column's name.",)


@pytest.mark.parametrize(
    "content", [",pass\n0,fail\n1,pass\n2,pass\n", "id,pass,\na,fail,\nb,pass,see log\nc,pass,\n"]
)
def test_a_label_that_is_also_the_column_name_is_not_taken_for_the_header(scores, content):
    assert scores(content, columns=["pass"], labels={"pass": 1, "fail": 0}) == [0, 1, 1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_encodings_of_spreadsheets(scores, encoding):
    assert scores("Größe;x\n1;\x1b[1m€\n0;é\n".encode(encoding), columns=["größe"], where=["x=é"]) == [0]


def test_a_named_encoding(scores):
    assert scores("点数\n1\n".encode("cp932"), columns=["点数"], encoding="cp932") == [1]


def test_a_sample_of_the_file_may_end_inside_a_character(scores):
    for shift in range(3):
        assert scores(f"点数,x\n1,{'a' * shift}{'語' * 400_000}\n", columns=["点数"]) == [1]


def test_parquet_flat_and_nested(scores):
    marks = [{"judge": [{"ok": False}]}, {"judge": [{"ok": True}]}]
    table = columnar(pa.table({"score": [1, 1], "Score": pa.array([0.1, 0.5], pa.float32()), "marks": marks}))
    assert scores(table, columns=["Score"], bounds=(0.1, 0.5)) == [0.1, 0.5]
    assert scores(table, columns=["marks.judge[].ok"], bounds=None) == [0, 1]
    with pytest.raises(BoundError, match="Did you mean marks"):
        scores(table, columns=["mark"])


@pytest.mark.parametrize(
    "path", ["samples[].scores.match.value", "Samples.scores.MATCH.value", "samples[].scores.*.value"]
)
def test_nested_path_with_labels_and_groups(samples, path):
    [sample] = samples(
        json.dumps(LOG), columns=[path], bounds=None, labels={"C": 1, "I": 0}, group=["samples[].id"]
    )
    assert sample.scores[0].tolist() == [1, 1, 0, 1]
    assert sample.groups[0] == sample.groups[1] != sample.groups[2]


def test_keys_may_hold_dots_and_slashes(scores):
    assert scores('[{"eval/out.acc": {"a~b": 0.5}}, {}]', columns=["eval/out.acc.a~b"], where=["[]=0"]) == [
        0.5
    ]


def test_the_key_of_an_object_is_an_id(samples):
    found = samples('{"a": [1, 0], "b": [1]}', columns=["*[]"], by=["*"])
    assert [(each.by, each.scores[0].tolist()) for each in found] == [({"*": "a"}, [1, 0]), ({"*": "b"}, [1])]


def test_numeric_labels_match_any_spelling_and_set_the_bounds(samples):
    [sample] = samples(
        '[{"score": 1}, {"score": 2.0}, {"score": "0"}]', bounds=None, labels={"1": 0, "2": 1, "0": 0.5}
    )
    assert (sample.scores[0].tolist(), str(sample.bounds)) == ([0, 1, 0.5], "[0, 1]")


@pytest.mark.parametrize("form", ["csv", "cp1252", "xlsx", "lines", "parquet"])
def test_equality_is_the_same_in_every_format(samples, form):
    pairs = [
        ("1", "1.0"),
        ("cat", "Cat"),
        ("TRUE", "1"),
        (str(2**53 + 1), str(2**53)),
        ("dog", " dog"),
        ("25", "25,000"),
    ]
    [sample] = samples(FORMATS[form]([{"y": y, "score": guess} for y, guess in pairs]), truth="y")
    assert sample.scores[0].tolist() == [1, 0, 1, 0, 1, 0]
    assert sample.notes == ("Counted as unequal: 1 pair that differ only in case or punctuation.",)


def test_a_decimal_equals_its_integer(scores):
    decimals = pa.array([Decimal(0), Decimal(25), Decimal("1.5")], pa.decimal128(38, 18))
    assert scores(columnar(pa.table({"score": decimals, "y": [0, 25, 1]})), truth="y") == [1, 1, 0]


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        ("1,250;2,000.5;1,000,000", {}, [1250, 2000.5, 10**6]),
        ("1.250;0,5;1.000,25", {}, [1250, 0.5, 1000.25]),
        ("1,250.5;980", {}, [1250.5, 980]),
        ("1,250;0,5", {}, [1.25, 0.5]),
        ("1 250;1'250.5;1.250", {}, [1250, 1250.5, 1.25]),
        ("1,250;980", {"decimal": "."}, [1250, 980]),
        ("1,250;1.250", {"decimal": ","}, [1.25, 1250]),
    ],
)
def test_thousands(scores, cells, options, expected):
    assert scores("score\n" + cells.replace(";", "\n"), **WIDE, **options) == expected


def test_skipped_rows_are_reported(samples):
    notes = samples("Title,\nid,score\n1,1\n,\n2,0\n")[0].notes
    assert notes == ("Skipped 1 line above the header.", "Skipped 1 row with nothing in any column.")


def test_categories_are_no_totals_and_formulas_beside_the_scores_do_no_harm(scores):
    assert scores("id,level,score\n1,average,1\n2,hard,0\n3,average,0\n") == [1, 0, 0]
    assert scores("split,score\nall,1\nall,0\n") == [1, 0]
    assert scores(workbook(run=[["score", "twice"], [1, "=2*A2"], [0, "=2*A3"]])) == [1, 0]


def test_a_last_row_may_be_the_mean_by_chance_or_lack_a_cell(scores):
    assert len(scores("score\n1\n5\n2\n4\n1\n5\n3\n", **WIDE)) == 7
    assert len(scores("score\n0.1\n0.9\n0.2\n0.8\n0.3\n0.7\n0.5\n")) == 7
    assert scores("task,item,score\nx,a,1\n,b,0\ny,c,0.5\n,d,0.5\n") == [1, 0, 0.5, 0.5]
    assert scores("id,answer,score\n1,a,0\n2,b,0\n3,c,1\n4,,0\n") == [0, 0, 1, 0]
    assert scores("id,score\na,1\nb,0\n,0.5\n", where=["id!="]) == [1, 0]


def test_a_row_headed_total_counts_or_goes_on_request(scores):
    assert scores("task,score\nsum,1\nsort,0\n", count_totals=True) == [1, 0]
    assert scores("task,score\nsum,1\nsort,0\n", where=["task!=sum"]) == [0]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("id,score\n1,1\n2,\n", {}, "row 2 .* is empty.*--missing worst"),
        ("id,score\n1,\n2,\n", {"allows_missing": True}, "row 1 .* No row has a score"),
        ("score\n1\n\n0\n", {}, "row 2 .* is empty"),
        ("score\n1\n0\n\n\n", {}, "row 3 .* is empty"),
        ("id,score\n1,1\n2,NaN\n", {}, "row 2 .* 'nan'"),
        ("id,score\n1,1\n2,inf\n", {"allows_missing": True}, "row 2 .* 'inf'"),
        ("id,score\n1,1\n2,7\n", {}, r"row 2 .* outside the bounds \[0, 1\]"),
        ("id,score\n1,1\n2,-1\n", {"absent": ["-1"]}, "row 2 .* '-1'.*--missing worst"),
        ("id,score\n1,C\n", {"bounds": None}, "row 1 .* not a number.*--labels"),
        ("id,score\n1,C\n2,P\n", {"labels": {"C": 1, "I": 0}}, "row 2 .* 'P', which is not among the labels"),
        ("score\n2\n0\n", {"labels": {"1": 0, "2": 1}}, "row 2 .* '0', which is not among the labels"),
        (CLEAN, {"labels": {"1": 1, "1.0": 0}}, "match the same cells"),
        (CLEAN, {"labels": {"C": 2}}, "outside the bounds"),
        (CLEAN + "Mean score:,0.58\nStd,0.38\n", {}, "row 4 .* total or an average"),
        ("a,b,score\n1,x,1\n,Average,1\n2,y,0\n", {}, "row 2 .* total or an average.*--count-totals"),
        ("task,score\na,1\nb,0\nAll,0.5\n,\n", {}, "row 3 .* 'All'.* total or an average"),
        (",task,score\n0,a,1\n1,b,0\n2,Mean,0.5\n3,Std,0.7\n", {}, "row [34] .* total or an average"),
        ("id,score\na,1\nb,0\nc,1\n\n,0.67\n,0.58\n", {}, "row 4 .* the mean .*--count-totals"),
        ("id,score\na,1\nb,0\nc,1\nd,1\n,0\n,1\n,0.75\n", {}, "row 7 .* the mean of"),
        ("code,score\n01,1\n1,0\n", {"by": ["code"]}, "both '01' and '1'"),
        ('tags,score\n"1,0",1\n1,0\n', {"others": {"truth": ColumnPath("tags", True)}}, "both '1,0' and '1'"),
        (",task,score\n0,a,1\n1,b,0\n2,,0.5\n", {}, "row 3 .* the mean of"),
        ("score,task\n1,a\n0,b\n0.4,Median\n", {}, "row 3 .* 'Median'"),
        ("score\n1\n0\n1\n1\n0\n1\n0.67\n", {}, "row 7 .* the mean of"),
        ("score\n12\n30\n11\n14\n20\n87\n", WIDE, "row 6 .* the sum of"),
        ("[0.1, 0.25, 0.9, 0.4, 0.5, 0.85, 0.2, 0.45714285714]", {"columns": [""]}, "Record 8 .* the mean"),
        pytest.param(
            workbook(run=[[], ["score"], [1], ["=1-1"]]), {}, "Row 4 .* never calculated", id="xlsx"
        ),
        ("y,score\n1,1\n\ufeffy,score\n1,1\n", {"truth": "y"}, "row 2 .* repeats the header"),
        (CLEAN + "id,score,note\n4,1,x\n", {}, "Line 5 .* too many cells"),
        ("id,score,note\n1,0,25,\n", {}, "Line 2 .* too many cells"),
        ('text\tscore\n"open\t0\nx\t0\nclose"\t1\n', {}, "Line 2 .* swallow the rows"),
        ("id;score\n1;1,250\n", WIDE, "thousands or decimals.*--decimal"),
        ("id;score\n1;1.250\n", WIDE, "thousands or decimals"),
        ("id,score\n1,85%\n", {"bounds": (0, 100)}, "a percentage"),
        ("id,score\n1,1\n,0\n", {"group": ["id"]}, "row 2 .* 'id', is empty"),
        ("y,score\n1,1\n,0\n", {"truth": "y"}, "row 2 .* 'y', is empty"),
        ("id,verdict\n1,no\n2,score\n3,1\n", {}, "no column 'score'"),
        ("Score,SCORE\n1,0\n", {}, "more than one column"),
        (CLEAN, {"columns": ["scor"]}, "Did you mean score"),
        (CLEAN, {"columns": [""]}, "--column. The columns are 'id', 'score'"),
        (FROM_R, {"columns": [""]}, "--column. The columns are 'id', 'score'"),
        (FROM_R, {"columns": ["scor"]}, "Did you mean score. The columns are 'id', 'score'"),
        ('"score"\n"1"\t1\n"2"\t0\n', {"columns": [""]}, "--column. The columns are 'score'"),
        ('"Report"\n"id"\t"score"\n"a"\t1\n', {"columns": ["scor"]}, "The columns are 'id', 'score'"),
        ("id,score\n", {}, "no rows"),
        ("[]", {}, "no rows"),
        ("\n", {}, "is empty"),
        ("// exported\n" + LINES, {}, "JSON below a comment"),
        ("Report\n\nscore\n1\n", {"columns": [""]}, "If a title stands above"),
        (LINES + '{"id": 4}', {}, "Record 4 .* is empty"),
        (LINES + '{"id": 4, "sco', {}, "not valid JSON at line 4"),
        ('[{"score": 1},\n', {}, "not valid JSON at line 2"),
        (LINES + '{"score": 0, "score": 1}', {}, "line 4 .* 'score' appears twice"),
        (LINES + '{"score": 0, "score": 1}\n', {}, "line 4 .* 'score' appears twice"),
        (LINES + '{"score": 0, "x": {"a": 1, "a": 2}}\n', {}, "line 4 .* 'a' appears twice"),
        ('{"id": [1, 1], "score": [1, 0]}', {}, "'id' repeats"),
        ('{"score": {"a": 1, "b": 0}}', {}, r"write 'score\.\*'"),
        ('{"score": 0.8}', {}, "not a sample of one"),
        ('{"a": {"score": 1}, "b": {"score": 0}}', {}, r"Try '\*.score'"),
        ('{"columns": ["id", "score"], "data": [[1, 1], [2]]}', {}, "Record 2 .* one cell for each"),
        ('{"runs": [{"score": 1}]}\n{"runs": []}', {"columns": ["runs[].score"]}, "Record 2 .* is empty"),
        ('{"a": [1], "b": [0]}', {"columns": ["a", "b"]}, "same list"),
        ("[" * 10**5, {}, "nested too deeply"),
        ("café,score\n1,1\n".encode("cp1252"), {"encoding": "utf-8"}, "--encoding"),
        (CLEAN.encode("utf-16-le"), {}, "--encoding"),
        (CLEAN, {"sheet": "one"}, "leave out --sheet"),
        (workbook(a=[["score"], [1]], b=[["score"], [0]]), {}, "'a', 'b'. Choose one with --sheet"),
        (b"PK\x03\x04", {}, "Cannot read the zip archive"),
        (b"PAR1 and no more", {}, "Cannot read"),
        (archive({"a.csv": 1}), {}, "a zip archive of 'a.csv'"),
        (pickle.dumps(RECORDS), {}, "a Python pickle"),
        (bz2.compress(b"1"), {}, "bzip2"),
        ("<?xml version='1.0'?>\n<a/>", {}, "XML"),
        ("- id: 1\n  score: 1\n", {}, "YAML"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_faults_are_named(samples, content, options, message):
    with pytest.raises(BoundError, match=message):
        samples(content, **options)


def test_a_file_name_is_only_a_name(scores, tmp_path):
    scores("score\n0\n", name="run1.csv")
    assert scores("score\n1\n", name="run[1].csv") == [1]
    with pytest.raises(BoundError, match="No such file"):
        read_samples(Request([str(tmp_path / "run?.csv")]))


@pytest.mark.parametrize("name", ['a"); DROP TABLE t; --', "it's", "$.*", r"a\E(", "{0}"])
@pytest.mark.parametrize("form", ["csv", "array"])
def test_a_column_name_or_label_is_only_a_name(scores, name, form):
    assert scores(FORMATS[form]([{name: name, "other": 0}] * 2), columns=[name], labels={name: 1}) == [1, 1]
