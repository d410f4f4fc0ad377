from pathlib import Path

import numpy as np
import pytest

from corpus.errors import MhlError
from corpus.posts import Post
from detector.analysers.affect import Analyser
from detector.analysers.reader import Reader
from detector.vocabulary import Vocabulary
from tests.shared_data import SHARED, needs_real_data
from training.analysers import affect

GLAD, SAD = "今天真的好開心啊！", "今天真的好難過啊。"
VOCABULARY = Vocabulary([" \n", "", "", "", "", "開", "難", *"今天真的好心過啊！。-"])


@pytest.fixture
def analyse():
    """Any row with 開 in it is pleasant, beyond the scale's end, and any other with 難 is not."""

    def runtime(rows):
        valence = np.select([(rows == 5).any(axis=1), (rows == 6).any(axis=1)], [3, -1])
        return np.stack(np.broadcast_arrays(valence[:, None], rows * 0.0), axis=2).astype(np.float32)

    return Analyser(Reader(affect.HEAD, VOCABULARY, runtime, slice(None), Path()))


def test_each_sentence_is_rated_alone_and_a_short_post_whole(analyse):
    [found] = analyse([post := Post("1", f"{SAD}\n-----\n\n{GLAD}", title="[閒聊] 難過")])
    rated = [(each.passage.quote(post), each.valence) for each in found.sentences]
    assert rated == [("難過", 3), (SAD, 3), (GLAD, 9)]
    assert (found.valence, found.arousal) == (9, 5)


def test_a_long_post_has_the_mean_of_all_its_sentences(analyse):
    [found] = analyse([Post("1", SAD * 200 + GLAD * 100)])
    assert (len(found.sentences), found.valence) == (300, 5)


def test_a_post_with_no_pause_is_read_to_its_end(analyse):
    [found] = analyse([Post("1", "今天" * 600 + "難")])
    assert (found.sentences[-1].valence, found.sentences[-1].passage.end) == (3, 1201)


def test_a_post_without_words_has_no_rating_and_moves_no_other(analyse):
    wordless = [Post("", text) for text in ("", " 。\n", "-----", "https://example.org/a", "한국어")]
    assert analyse(wordless) == [None] * 5
    assert analyse([*wordless, Post("", SAD)])[5:] == analyse([Post("", SAD)])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("text,valence\n好,5", "column called arousal"),
        ("text,valence,arousal\n好,5,5\n好,high,5", "example 2: .* valence"),
        ("text,valence,arousal\n好,5,nan", "example 1: .* arousal"),
        ("text,valence,arousal\n好,-0.5,5", "from 1 to 9"),
        ("text,valence,arousal\n,5,5", "no text"),
        ("text,valence,arousal\n", "no rated text"),
    ],
)
def test_a_bad_table_is_refused_with_its_place(tmp_path, table, message):
    (tmp_path / "rated.csv").write_text(table, encoding="utf-8")
    with pytest.raises(MhlError, match=f"rated.csv.*{message}"):
        affect.read([tmp_path / "rated.csv"])


@needs_real_data
def test_the_public_sets_are_read_as_they_are_published():
    sets = SHARED / "datasets"
    assert len(affect.read([sets / "chinese_emobank"])) == 5512 + 2250 + 2583 + 2954
    assert len(affect.read([sets / "rocling2021_edu/test_ans.xlsx"])) == 1600
