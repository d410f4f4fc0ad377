"""A BERT with random weights, small enough to train in seconds."""

import torch
import transformers


def save_tiny_bert(folder, characters, layers=2):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(set(characters) - set(" \n"))]
    transformers.BertTokenizer({word: number for number, word in enumerate(words)}).save_pretrained(folder)
    config = transformers.BertConfig(
        vocab_size=len(words),
        hidden_size=64,
        num_hidden_layers=layers,
        num_attention_heads=4,
        intermediate_size=128,
    )
    torch.manual_seed(0)
    bert = transformers.BertForMaskedLM(config).eval()
    bert.save_pretrained(folder)
    return bert
