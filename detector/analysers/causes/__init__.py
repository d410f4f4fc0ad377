"""Which clauses show an emotion, and which give its causes (Kuo and Wu's BERT-Class2QA)."""

from detector.analysers.causes.asking import Analyser

__all__ = ["Analyser"]
