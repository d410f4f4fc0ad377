import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus.posts import Post
from detector.prefilter import HASH_BITS, window_scores
from detector.vocabulary import END, PAD, START, UNKNOWN, Vocabulary
from detector.windows import Windows

VOCABULARY = Vocabulary([" \n\r", "", "", "", "", "我", "憂忧", "鬱郁", "aAａ", "。"])
posts = st.lists(
    st.builds(Post, st.just(""), st.text("我憂鬱a。 \n貓", max_size=120), st.text("我憂 ", max_size=6)),
    max_size=4,
)
seeded = settings(derandomize=True, max_examples=150, deadline=None)


def ids(content, title=""):
    return VOCABULARY.encode([Post("", content, title)]).ids.tolist()


def test_forms_of_a_character_share_an_id_and_white_space_has_none():
    assert ids("我憂\r\n鬱 A") == ids("我忧郁ａ") == [5, 6, 7, 8]
    assert ids("貓\ud800") == [UNKNOWN, UNKNOWN]


def test_links_and_long_repeats_are_not_read():
    assert ids("我https://example.org/a.png 我") == ids("我我")
    assert ids("。" * 50) == ids("。。。")


def test_only_the_authors_own_title_is_read():
    assert ids("", "[閒聊] 我憂鬱") == ids("我憂鬱")
    assert ids("", "Re: [閒聊] 我憂鬱") == ids("", "Fw: 我憂鬱") == []


@seeded
@given(posts, st.integers(4, 40), st.data())
def test_windows_fit_and_their_cores_cover_each_token_once(posts, size, data):
    overlap = data.draw(st.integers(0, size // 4)) * 2
    tokens = VOCABULARY.encode(posts)
    windows = Windows.whole_texts(tokens).cut(size, overlap)
    assert (windows.ends - windows.starts <= size).all()
    assert windows.token_indexes()[windows.cores(tokens, overlap)].tolist() == list(range(len(tokens.ids)))
    for row, start, end in zip(windows.rows(tokens), windows.starts, windows.ends, strict=True):
        assert row[row != PAD].tolist() == [START, *tokens.ids[start:end], END]


@seeded
@given(posts)
def test_windows_survive_the_trip_through_character_offsets(posts):
    tokens = VOCABULARY.encode(posts)
    windows = Windows.whole_texts(tokens).cut(16, 4)
    again = Windows.from_spans(tokens, windows.spans(tokens)).cut(16, 4)
    assert (again.starts.tolist(), again.ends.tolist()) == (windows.starts.tolist(), windows.ends.tolist())


@seeded
@given(posts)
def test_prefilter_scores_do_not_depend_on_the_batch(posts):
    weights = np.random.default_rng(0).normal(size=2**HASH_BITS).astype(np.float16).astype(np.float32)

    def scores(batch):
        tokens = VOCABULARY.encode(batch)
        return window_scores(weights, tokens, Windows.whole_texts(tokens).cut(32, 8)).tolist()

    assert scores(posts) == [score for post in posts for score in scores([post])]
