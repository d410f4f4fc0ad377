import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus.errors import MhlError
from corpus.posts import Post
from detector import folder
from detector.cascade import Cascade
from detector.digests import KEPT_AFTER, Digests
from detector.folder import Blend, Review, Shape
from detector.reviewing import highest_by_text, on_edge_of_doubt, reconsider
from detector.vocabulary import END, PAD, START
from tests.test_detector.conftest import make_toy_model
from tests.test_detector.test_windows import VOCABULARY, posts, seeded


def long_text(**peaks):
    """A content of 900 tokens with odds for two aspects, which are low but at the given places."""
    tokens = VOCABULARY.encode([Post("", "我憂鬱" * 300)])
    odds = np.full((900, 2), -8, np.float32)
    for column, places in enumerate(peaks.values()):
        odds[list(places), column] = list(places.values())
    return tokens, odds


@seeded
@given(posts, st.integers(1, 60), st.integers(0, 99))
def test_a_digest_is_tokens_of_its_own_text_in_order_with_each_gap_marked(posts, size, seed):
    tokens, random = VOCABULARY.encode(posts), np.random.default_rng(seed)
    odds = random.choice([-np.inf, -3, 0, 4], (len(tokens.ids), 2), p=[0.6, 0.3, 0.07, 0.03])
    texts = np.flatnonzero(np.diff(tokens.bounds))
    digests = Digests.of(tokens, texts, odds, size)
    for text, row, sources, words in zip(texts, digests.rows, digests.sources, digests.words, strict=True):
        start, end = tokens.bounds[text : text + 2]
        length = min(size, end - start)
        assert row[0] == START and row[length + 1] == END and (row[length + 2 :] == PAD).all()
        kept = sources[1 : length + 1]
        steps = np.diff(kept, prepend=start - 1)
        assert (steps > 0).all() and kept[-1] < end
        assert (words[1 : length + 1] == (steps == 1)).all()
        assert (row[words] == tokens.ids[sources[words]]).all()
        assert highest_by_text(odds, tokens)[text].tolist() == odds[start:end].max(axis=0).tolist()


def test_a_sure_aspect_leaves_room_for_a_doubtful_one_and_for_what_came_before():
    tokens, odds = long_text(sure={100: 9, 300: 6, 500: 6}, doubtful={800: -1})
    digests = Digests.of(tokens, np.array([1]), odds, 100)
    read = digests.sources[digests.words]
    for place in (100, 800):
        near = read[abs(read - place) < 90]
        assert place - near.min() > near.max() - place >= KEPT_AFTER


@pytest.mark.parametrize(("peak", "is_reviewed"), [(-4, False), (-1, True), (2, True), (4, False)])
def test_only_a_text_in_doubt_is_reviewed_and_then_its_score_is_the_blend(peak, is_reviewed):
    tokens, odds = long_text(only={400: peak})
    shape = Shape(layers=1, width=2, heads=1, inner_width=2, window=40, overlap=0, smoothing=1)
    review = Review(shape, (0.1, 0.9), (Blend(reviewer=2, first=0.5, intercept=1),) * 2)
    revised = reconsider(lambda rows: np.full((*rows.shape, 2), -3, np.float32), review, tokens, odds)
    assert revised[:, 0].max() == (-6 + peak / 2 + 1 if is_reviewed else peak)
    assert on_edge_of_doubt(review, tokens, odds).tolist() == [False, peak == 2]


@pytest.mark.parametrize("device", ["cpu", "torch-cpu"])
def test_a_damaged_or_missing_reviewer_is_named_before_any_post_is_read(tmp_path, device):
    model = make_toy_model("reviewed", tmp_path / "my model")
    file = model.path / folder.REVIEWER_FILE
    whole = file.read_bytes()
    for damage in (
        lambda: file.write_bytes(whole[:-900] + bytes(9) + whole[-891:]),
        lambda: file.write_bytes(whole[:900]),
        file.unlink,
    ):
        damage()
        with pytest.raises(MhlError, match=r"my model is not a usable model folder: reviewer\.onnx\.zst"):
            Cascade(model, device)
