from pathlib import Path
from random import Random

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus.analyses import Cause
from corpus.errors import MhlError
from corpus.findings import Passage
from corpus.posts import Post
from detector.analysers.causes import asking
from detector.analysers.causes.asking import (
    ANSWER_INSIDE,
    ANSWER_START,
    KEYWORD,
    NO_EMOTION,
    OUTPUTS,
    Analyser,
)
from detector.analysers.causes.rows import EMOTIONS, LONGEST_CLAUSE, Questions, context, first_row, split
from detector.analysers.folder import Head
from detector.analysers.reader import Reader, padded
from detector.vocabulary import PAD, Vocabulary
from tests.shared_data import SHARED, needs_real_data
from tests.tiny_bert import save_tiny_bert
from training.analysers.causes import TASK, WRITTEN_POSTS, Recipe
from training.analysers.causes.documents import Document, read_documents
from training.analysers.causes.lessons import label, lessons, variants
from training.analysers.causes.losses import Loss, Scores, imitation
from training.analysers.causes.measure import measure
from training.analysers.task import Job

CHARACTERS = "我好哭怕因為被罵又失眠今天下雨吃飯了是什麼而難過害情緒子句，：？"
VOCABULARY = Vocabulary([" \n", "", "", "", "", *CHARACTERS])
FILE = """\
7 3
 (3,1), (3,2), (3,2)
1,null,null,今天 被 罵
2,null,null,又 失眠,no more 了
3,sadness&fear,哭&怕,我 好 怕 好 想 哭

8 1
()
1,null,null,吃飯 了
"""
SAD = Document(
    "1", ("今天下雨", "因為被罵", "我好想哭", "吃飯了"), {2: "sadness"}, {2: "哭"}, frozenset({(2, 1)})
)

seeded = settings(derandomize=True, max_examples=60, deadline=None)


def spelt(row):
    return "".join("_?[]|"[token] if token < 5 else VOCABULARY.entries[token] for token in row)


def scripted(rows_read=None):
    """An analyser whose network finds sadness in 哭, fear in 怕, a cause in 因, and no keyword in 情."""

    def runtime(rows):
        if rows_read is not None:
            rows_read.extend(row[row != PAD] for row in rows)
        logits = np.zeros((*rows.shape, OUTPUTS), np.float32)
        logits[..., NO_EMOTION], logits[..., [KEYWORD, ANSWER_INSIDE]] = 10, -10
        for character, output in {
            "哭": [1, KEYWORD],
            "怕": [2, KEYWORD],
            "情": [0],
            "因": [ANSWER_INSIDE],
        }.items():
            logits[..., output] += 1000 * (rows == VOCABULARY.entries.index(character))[..., None]
        return logits

    head = Head("causes", OUTPUTS, {"question": "natural", "threshold": 0.3})
    return Analyser(Reader(head, VOCABULARY, runtime, slice(None), Path()))


def quoted(post, causes):
    return [(each.emotion, each.clause.quote(post), each.cause.quote(post)) for each in causes]


def read(tmp_path, text):
    (tmp_path / "pairs.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_documents([tmp_path / "pairs.txt"])


def test_an_emotion_may_have_several_causes_in_title_and_content():
    post = Post("1", title="[心情] 因為失眠", content="今天下雨。\n\n  又因為被罵 我好想哭...吃飯了")
    [causes] = scripted()([post])
    assert quoted(post, causes) == [
        ("sadness", "我好想哭", "因為失眠"),
        ("sadness", "我好想哭", "又因為被罵"),
    ]


def test_nothing_is_said_without_both_an_emotion_and_a_cause():
    rows = []
    posts = [Post("1", "因為下雨，吃飯了"), Post("2", "我好怕，吃飯了"), Post("3", " ～～！\n")]
    assert scripted(rows)(posts) == [(), (), None]
    assert len(rows) == 3
    assert scripted()(posts[2:]) == [None]


@pytest.mark.parametrize(
    "clause", ["大家不要怕", "不是想哭", "如果又想哭", "要是下雨，我會怕", "你們會怕嗎", "好多事情"]
)
def test_an_emotion_that_is_only_mentioned_or_has_no_word_is_passed_over(clause):
    assert scripted()([Post("1", f"因為被罵，{clause}")]) == [()]


@pytest.mark.parametrize("before", [0, 56, 57, 58, 59, 60, 61, 400])
def test_a_pair_is_found_once_wherever_it_stands_in_a_long_post(before, monkeypatch):
    monkeypatch.setattr(asking, "ROWS_AT_ONCE", 2)
    post = Post("1", "今天下雨，" * before + "因為被罵，我好怕，" + "今天下雨，" * (400 - before))
    start = 5 * before
    cause = Cause("fear", Passage("content", start + 5, start + 8), Passage("content", start, start + 4))
    assert scripted()([Post("0", "吃飯了"), post]) == [(), (cause,)]


@pytest.mark.parametrize("content", ["因為被罵，我好怕，" * 300, "因為被罵我好怕" * 400])
def test_a_post_full_of_emotions_is_read_about_twice(content):
    rows = []
    [causes] = scripted(rows)([Post("1", content)])
    assert causes
    assert all(each.clause.end - each.clause.start <= LONGEST_CLAUSE for each in causes)
    assert max(map(len, rows)) <= 512
    assert sum(map(len, rows)) < 2.2 * len(content)


def test_text_without_pauses_is_split_where_a_clause_opens():
    parts = ["今天下雨了我又失眠了", "因為今天又被罵了好多好多次", "所以我好想哭" + "又好想吃飯" * 4]
    post = Post("1", "".join(parts))
    assert quoted(post, scripted()([post])[0]) == [("sadness", parts[2], parts[1])]


@seeded
@given(st.lists(st.text("因怕哭我a1.，。 \n～😢", max_size=80), min_size=2, max_size=2))
def test_any_text_gives_passages_that_hold_what_the_network_saw(texts):
    post = Post("1", *texts)
    for emotion, clause, cause in quoted(post, scripted()([post])[0] or ()):
        assert {"sadness": "哭", "fear": "怕"}[emotion] in clause
        assert "因" in cause


@pytest.mark.parametrize(
    ("form", "question"),
    [("natural", "我好怕，是因為什麼而害怕？"), ("fixed", "情緒：害怕，子句：我好怕"), ("bare", "我好怕")],
)
def test_the_three_forms_of_question(form, question):
    [clauses] = split(VOCABULARY, [Post("1", "被罵了。我好怕！又失眠")])
    row = Questions(VOCABULARY, form).row(clauses, context(clauses, 1), 1, "fear")
    assert spelt(row) == f"[{question}]被罵了|[我好怕]又失眠|]"


def test_training_pools_a_clause_as_serving_does():
    [clauses] = split(VOCABULARY, [Post("1", "被罵了，怕，又失眠X了")])
    rows = [first_row(clauses, range(3)), Questions(VOCABULARY, "bare").row(clauses, range(3), 1, "fear")]
    logits = np.random.default_rng(0).normal(size=(*padded(rows).shape, OUTPUTS)).astype(np.float32)
    scores = Scores(torch.from_numpy(padded(rows)), torch.from_numpy(logits))
    first, second = map(asking.by_clause, rows, logits)
    assert np.allclose(scores.classes[scores.first_turn], first[:, : NO_EMOTION + 1], atol=1e-5)
    answers = second[1:, ANSWER_START:].sum(axis=1) + asking.ODDS_BY_DISTANCE[3:6]
    assert np.allclose(scores.answers[scores.second_turn], answers, atol=1e-5)


def test_the_published_format_is_read(tmp_path):
    first, second = read(tmp_path, FILE.replace("\n", "\r\n"))
    assert first.post.content == "今天被罵，又失眠,no more了，我好怕好想哭"
    assert (first.emotions, first.keywords, first.pairs) == ({2: "sadness"}, {2: "哭"}, {(2, 0), (2, 1)})
    assert (second.clauses, second.pairs) == (("吃飯了",), set())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FILE.replace("7 3", "7 4"), "line 7: expected clause 4"),
        (FILE.replace("8 1", "8 2"), "line 10: expected clause 2"),
        (FILE.replace("2,null", "3,null"), "line 4: expected clause 2"),
        (FILE.replace("sadness", "grief"), "line 5: expected clause 3"),
        (FILE.replace("(3,1)", "(3,4)"), "a pair of this document"),
        (FILE.replace("(3,1)", "(1,3)"), "a pair of this document"),
        (FILE.replace("()\n", ""), "line 8: expected pairs"),
        ('{"content": "吃飯了"}', "line 1: expected a document's id"),
        (FILE.encode("big5"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_refused_without_its_text(tmp_path, text, message):
    with pytest.raises(MhlError, match=message) as caught:
        read(tmp_path, text)
    assert "吃飯" not in str(caught.value)


@seeded
@given(st.integers(0, len(FILE)), st.integers(0, 4), st.text("0129,()& \n罵", max_size=3))
def test_a_damaged_file_is_refused_or_can_be_learnt_from(tmp_path_factory, place, cut, put):
    try:
        documents = read(tmp_path_factory.getbasetemp(), FILE[:place] + put + FILE[place + cut :])
    except MhlError:
        return
    for clauses in label(VOCABULARY, documents):
        for lesson in lessons(clauses, Questions(VOCABULARY, "bare"), Random(0)):
            assert len(lesson.causes) == spelt(lesson.row).count("|") + spelt(lesson.row).count("[") - 1


@needs_real_data
def test_ecpe_has_its_published_size():
    documents = read_documents([SHARED / "datasets" / "ecpe" / "all_data_pair.txt"])
    assert len(documents) == 1945
    assert sum(len(document.clauses) for document in documents) == 28_727
    assert sum(len(document.pairs) for document in documents) == 2147


def test_the_written_posts_have_every_emotion_and_some_have_no_cause():
    documents = read_documents([WRITTEN_POSTS])
    assert {emotion for document in documents for emotion in document.emotions.values()} == set(EMOTIONS)
    assert any(document.emotions and not document.pairs for document in documents)


def test_the_measure_counts_exact_pairs_of_clauses_once():
    def pair(emotion, clause, cause):
        return Cause(emotion, Passage("content", clause, clause + 1), Passage("content", cause, cause + 1))

    results = [(pair("fear", 10, 5), pair("fear", 13, 8), pair("fear", 10, 3), pair("fear", 10, 15)), None]
    assert measure([SAD, SAD], results) == pytest.approx(
        {
            "pair F1": 2 / 5,
            "pair precision": 1 / 3,
            "pair recall": 1 / 2,
            "emotion clause F1": 2 / 3,
            "named emotion F1": 0,
            "cause clause F1": 2 / 5,
        }
    )


def test_lessons_keep_their_answers_through_cropping_and_some_have_none():
    [clauses], random = label(VOCABULARY, [SAD.followed_by(SAD)]), Random(0)
    drawn = [each for _ in range(60) for each in lessons(clauses, Questions(VOCABULARY, "bare"), random)]
    for lesson in drawn:
        shown = spelt(lesson.row).translate(str.maketrans("[]", " |")).replace("|", " ").split()
        shown = shown if lesson.emotions else shown[1:]
        assert {text for text, cause in zip(shown, lesson.causes, strict=True) if cause} <= {"因為被罵"}
        assert set(spelt(lesson.row[lesson.keyword_cells])) <= {"哭"}
    kinds = {(bool(lesson.emotions), any(lesson.causes)) for lesson in drawn}
    assert len(kinds) == 4


def test_the_classifier_learns_from_four_other_clauses_for_each_emotion():
    long = SAD.followed_by(Document("2", ("吃飯了",) * 20, {}, {}, frozenset()))
    [clauses], random = label(VOCABULARY, [long]), Random(0)
    drawn = [each for _ in range(200) for each in lessons(clauses, Questions(VOCABULARY, "bare"), random)]
    rows = torch.from_numpy(padded([lesson.row for lesson in drawn]))
    logits = torch.zeros((*rows.shape, OUTPUTS))
    logits[..., 1] = 1000 * (rows == VOCABULARY.entries.index("哭"))  # Nothing is left to gain by ranking.
    torch.manual_seed(0)
    Loss(drawn, 4, "cpu")(rows, logits.requires_grad_(), torch.arange(len(rows))).backward()
    scores = Scores(rows, logits.grad)
    pushed_to_none = (scores.classes[..., NO_EMOTION][scores.first_turn] < -1e-9).sum()
    emotions = sum(lesson.emotions.count(1) for lesson in drawn)
    assert pushed_to_none / emotions == pytest.approx(4, rel=0.15)


def test_a_student_is_drawn_to_its_teacher_in_both_turns():
    [clauses] = split(VOCABULARY, [SAD.post])
    questions = Questions(VOCABULARY, "natural")
    for row in (first_row(clauses, range(4)), questions.row(clauses, range(4), 2, "sadness")):
        rows = torch.from_numpy(padded([row]))
        wanted, other = torch.randn((2, *rows.shape, OUTPUTS), generator=torch.Generator().manual_seed(0))
        assert imitation(rows, wanted, wanted) < imitation(rows, other, wanted)


def test_variants_mix_documents_and_their_emotion_words():
    other = Document("2", ("又失眠", "真的很怕"), {1: "sadness"}, {1: "怕"}, frozenset({(1, 0)}))
    posts = variants([SAD, other], 100, seed=0)
    assert posts == variants([SAD, other], 100, seed=0)
    assert any("真的很哭" in post.content for post in posts)
    assert any("今天下雨" in post.content and "又失眠" in post.content for post in posts)


def test_a_network_learns_to_give_each_emotion_its_own_cause(tmp_path):
    def document(random):
        clauses = ["今天下雨", "吃飯了", "我好想哭", "因為被罵", "我好怕", "因為失眠"]
        random.shuffle(clauses)
        sad, scolded, afraid, awake = map(clauses.index, ["我好想哭", "因為被罵", "我好怕", "因為失眠"])
        pairs = frozenset({(sad, scolded), (afraid, awake)})
        return Document("", tuple(clauses), {sad: "sadness", afraid: "fear"}, {sad: "哭"}, pairs)

    random = Random(0)
    documents = [document(random) for _ in range(220)]
    save_tiny_bert(tmp_path, CHARACTERS)
    recipe = Recipe(epochs=3, batch_tokens=500, rate=2e-3, adversarial_step=0.0, written_repeats=0)
    trained = TASK.train(Job(documents[:200], str(tmp_path), recipe))
    figures = TASK.figures(trained.reader(), documents[200:])
    assert figures["pair F1"] > 0.9
    assert figures["named emotion F1"] > 0.9


def test_training_needs_a_pair(tmp_path):
    with pytest.raises(MhlError, match="No document has a pair"):
        TASK.train(Job(read(tmp_path, FILE)[1:], "unused", Recipe()))
