import pytest
import torch

from corpus.errors import MhlError
from corpus.posts import Post
from detector.windows import Windows
from tests.tiny_bert import save_tiny_bert
from training.base import load_base
from training.recipes import Recipe

TEXT = "我憂鬱a，"


def test_the_network_computes_what_the_base_does_and_folds_scripts(tmp_path):
    bert = save_tiny_bert(tmp_path, TEXT)
    base = load_base(str(tmp_path), [Post("", TEXT)], Recipe().student, aspects=3)
    tokens = base.vocabulary.encode([Post("", TEXT), Post("", "我 忧郁\nＡ,")])
    ours, other_forms = torch.from_numpy(Windows.whole_texts(tokens).cut(128, 24).rows(tokens))[:, None]
    theirs = torch.tensor([[2, *(5 + sorted(TEXT).index(character) for character in TEXT), 3]])
    assert ours.tolist() == other_forms.tolist()
    states = base.network.eval().states(ours, padded=True)[-1]
    torch.testing.assert_close(states, bert.bert(theirs).last_hidden_state[0], atol=1e-4, rtol=0)


def test_a_folder_that_is_no_model_is_named(tmp_path):
    with pytest.raises(MhlError, match="Cannot load the base model"):
        load_base(str(tmp_path), [], Recipe().student, aspects=3)
