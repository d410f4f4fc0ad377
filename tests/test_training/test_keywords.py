from corpus.findings import Passage
from corpus.posts import Post
from training.keywords import mine, split_words
from training.labels import Example, Label


def positive(evidence, rest="，週末去爬山"):
    return Example(Post("", evidence + rest), (Label(True, (Passage("content", 0, len(evidence)),)),))


def negative(content):
    return Example(Post("", content), (Label(False),))


def test_traditional_characters_split_as_simplified_ones_do_and_come_back_unchanged():
    assert list(split_words("憂鬱症復\n發後繼續諮商😀"))[:2] == ["憂鬱症", "復發"]
    assert "".join(split_words("😀\ud800憂鬱症")) == "😀?憂鬱症"


def test_keywords_are_frequent_in_evidence_and_rare_in_negative_posts():
    examples = [*[positive("最近失眠")] * 5, *[positive("最近焦慮")] * 3, positive("看到蟑螂")]
    examples += [*[negative("最近天氣")] * 30, negative("焦慮")]
    assert mine(examples, 0) == ["失眠", "焦慮"]
    assert mine(examples, 0, known=["失眠"]) == ["焦慮"]


def test_a_positive_post_without_evidence_counts_whole():
    examples = [*[Example(Post("", "最近失眠"), (Label(True),))] * 3, *[negative("最近天氣")] * 9]
    assert mine(examples, 0) == ["失眠"]
