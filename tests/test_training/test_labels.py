import csv
import subprocess
import sys

import pytest

from corpus.errors import MhlError
from corpus.files import Reader
from training.aspects import ASPECTS
from training.labels import read_examples, read_unlabelled

CONTENT = "我有憂鬱症；很久了\n下週要\n回診"


@pytest.fixture
def read(tmp_path):
    def read(cells, **columns):
        with (path := tmp_path / "a.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([["內文", *cells], [CONTENT, *cells.values()]])
        [example] = read_examples([path], ASPECTS, Reader(columns))
        return example

    return read


@pytest.mark.parametrize(
    ("yes", "no", "unknown"),
    [
        ("1", "0", ""),
        ("1.0", "0.0", "NaN"),
        ("TRUE", "FALSE", "NA"),
        ("Yes ", "no", " "),
        ("是", "否", "#N/A"),
        ("positive", "Negative", ""),
    ],
)
def test_each_spelling_of_a_label(read, yes, no, unknown):
    labels = read({"Disorder": yes, "emotion": no, "Help Seeking": unknown}).labels
    assert [label and label.positive for label in labels] == [True, False, None]


@pytest.mark.parametrize(
    "cell",
    [
        "憂鬱症\r\n回診",
        '["憂鬱症", "回診"]',
        "['憂鬱症', '回診']",
        "['憂鬱症' '回診']",
        'c("憂鬱症", "回診")',
        "憂鬱症 | 回診",
        "憂鬱症；回診",
    ],
)
def test_several_quotes_fit_in_a_cell(read, cell):
    example = read({"disorder": 1, "disorder_evidence": cell})
    assert [each.quote(example.post) for each in example.labels[0].evidence] == ["憂鬱症", "回診"]


@pytest.mark.parametrize(
    ("cell", "quotes"),
    [("憂鬱症；很久了", ["憂鬱症；很久了"]), (" 下週要回診", ["下週要\n回診"]), ("[]", [])],
)
def test_a_quote_is_found_whole(read, cell, quotes):
    example = read({"help": 1, "help_evidence": cell})
    assert [each.quote(example.post) for each in example.labels[2].evidence] == quotes


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"borderline": "disorder, help_seeking"}, [True, False, True]),
        ({"borderline": "['help']"}, [False, False, True]),
        ({"borderline": "是"}, [True, True, True]),
        ({"borderline": "", "emotion_borderline": "1"}, [False, True, False]),
    ],
)
def test_borderline_in_a_cell(read, cells, expected):
    labels = read({"disorder": 1, "emotion": 0, "help": 1} | cells).labels
    assert [label.borderline for label in labels] == expected


def test_a_named_column_counts_even_beside_a_models_flags(read, tmp_path):
    exported = {
        "model": "m",
        "disorder": "TRUE",
        "disorder_score": 0.9,
        "disorder_evidence": "回診",
        "我判": 0,
    }
    assert not read(exported, disorder="我判").labels[0].positive
    label = read(exported, disorder="disorder").labels[0]
    assert label.positive and not label.evidence
    assert read_unlabelled([tmp_path / "a.csv"], Reader({"disorder": "not there"}))


@pytest.mark.parametrize("cells", [{"disorder": "2"}, {"disorder": 1, "disorder_evidence": "回診\n失眠"}])
def test_a_bad_label_refuses_the_file(read, cells):
    with pytest.raises(MhlError, match=r"a\.csv, row 2: .*disorder"):
        read(cells)


def test_labels_are_read_without_the_libraries_of_other_formats(tmp_path):
    (path := tmp_path / "a.jsonl").write_text('{"content": "x"}')
    script = (
        "import pathlib, sys; sys.modules.update(dict.fromkeys(['arro3', 'bs4', 'openpyxl']));"
        "import training.labels as labels; assert labels.read_unlabelled([pathlib.Path(sys.argv[1])])"
    )
    subprocess.run([sys.executable, "-c", script, path], check=True)
