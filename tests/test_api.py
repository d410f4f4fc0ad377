"""The Python API, on the starter model."""

import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import mhl
from corpus.posts import MAX_POST_CHARACTERS
from mhl.cli import cli
from tests.references import ROOT

TOLD = "去年被診斷出憂鬱症，每天晚上都哭到睡不著，\r\n現在每兩週去身心科回診拿藥"
CHAT = "週末跟朋友去河濱騎腳踏車"
RAW = f"{CHAT}\n: {TOLD}\n--\n※ 發信站: 批踢踢實業坊(ptt.cc)\n"
ROWS = [
    {"標題": "近況", "內文": TOLD},
    {"標題": None, "內文": CHAT},
    {"標題": "我有恐慌症", "內文": None},
    {"標題": None, "內文": RAW},
    {"標題": None, "內文": ""},
]


@pytest.fixture(scope="module")
def model():
    return mhl.load()


def scanned(*flags):
    lines = "\n".join(map(json.dumps, ROWS))
    result = CliRunner().invoke(cli, ["scan", "-", "--jsonl", *flags], lines, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return [{k: v for k, v in json.loads(line).items() if k != "id"} for line in result.stdout.splitlines()]


def test_importing_loads_no_library_and_scanning_strings_needs_no_pandas():
    script = """
import sys, mhl
assert not {"numpy", "click", "pydantic", "msgspec"} & sys.modules.keys()
mhl.load().scan(["text"])
assert not {"pandas", "torch", "sqlalchemy"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_strings_and_dicts_get_the_results_of_the_command(model):
    expected = scanned()
    assert [each["disorder"]["flag"] for each in expected] == [True, False, True, False, False]
    assert model.scan(iter(ROWS)) == expected
    assert model.scan(ROWS[0]) == expected[0]
    assert model.scan(CHAT) == expected[1]
    assert model.scan([None, RAW, np.nan, pd.NA, ""]) == [None, expected[3], None, None, expected[4]]


@pytest.mark.parametrize("dtype", [object, "string"])
def test_a_dataframe_keeps_its_index_and_its_missing_rows_stay_unknown(model, dtype):
    index = pd.MultiIndex.from_arrays([[9, 9, 9, 2, 2, 0], list("aabcde")], names=["board", "post"])
    posts = pd.DataFrame([{"標題": None, "內文": None}, *ROWS], index, dtype=dtype).assign(日期="03/04/05")
    before, found = posts.copy(), model.scan(posts)
    pd.testing.assert_frame_equal(posts, before)
    pd.testing.assert_index_equal(found.index, index)
    assert found.drop(columns="model").iloc[0].isna().all()
    for aspect in model.aspects:
        rows = found[[aspect, f"{aspect}_score", f"{aspect}_evidence"]].to_numpy().tolist()
        assert rows[1:] == [list(each[aspect].values()) for each in scanned()]
    assert found.disorder.mean() == 2 / 5
    assert set(found.model) == {model.name}
    pd.testing.assert_series_equal(model.scan(posts[:0]).dtypes[:-1], found.dtypes[:-1])
    pd.testing.assert_frame_equal(model.scan(posts["內文"]), model.scan(posts, title=""))


def test_other_columns_can_be_named_and_a_wrong_name_is_refused(model):
    posts = pd.DataFrame({0: [TOLD], "主旨": [CHAT]})
    assert model.scan(posts, content=0, title="主旨").disorder.all()
    with pytest.raises(mhl.MhlError, match="No column is named content, 內文"):
        model.scan(posts)
    with pytest.raises(mhl.MhlError, match="No column is named 題目"):
        model.scan(posts, content="主旨", title="題目")


def test_a_bad_post_is_warned_of_and_costs_no_other(model):
    with pytest.warns(UserWarning, match="Position 0: .*limit.* Position 1: content is to be text"):
        results = model.scan(["字" * (MAX_POST_CHARACTERS + 1), b"bytes", TOLD])
    assert results == [None, None, model.scan(TOLD)]


def test_analysers_give_the_results_of_the_command():
    model, expected = mhl.load(analyse=["affect", "questions"]), scanned("--analyse", "affect,questions")
    assert model.scan(ROWS) == expected
    found = model.scan(pd.DataFrame(ROWS))
    assert found.valence[:4].tolist() == [each["affect"]["valence"] for each in expected[:4]]
    assert found.questions.tolist() == [each["questions"] for each in expected]


def test_the_manuals_examples_run(capsys):
    exec(
        "".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.DOTALL)),
        {},
    )
    assert capsys.readouterr().out.split()[-1] == "0.5"
