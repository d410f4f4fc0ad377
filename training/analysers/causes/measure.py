"""The standard measure of the task: exact pairs of clauses, pooled over all documents."""

from collections.abc import Sequence, Set

from corpus.analyses import Cause
from training.analysers.causes.documents import Document
from training.analysers.task import Figures


def measure(documents: Sequence[Document], results: Sequence[Sequence[Cause] | None]) -> Figures:
    """An emotion's clause counts as found only where it was given a cause."""
    true = {
        (number, document.emotions[clause], clause, cause)
        for number, document in enumerate(documents)
        for clause, cause in document.pairs
    }
    found = {
        (number, each.emotion, document.clause_at(each.clause), document.clause_at(each.cause))
        for number, (document, causes) in enumerate(zip(documents, results, strict=True))
        for each in causes or ()
    }
    sides = (true, found)
    true_pairs, found_pairs = ({(n, clause, cause) for n, _, clause, cause in side} for side in sides)
    return {
        "pair F1": _f1(true_pairs, found_pairs),
        "pair precision": len(true_pairs & found_pairs) / max(1, len(found_pairs)),
        "pair recall": len(true_pairs & found_pairs) / max(1, len(true_pairs)),
        "emotion clause F1": _f1(*({(n, clause) for n, _, clause, _ in side} for side in sides)),
        "named emotion F1": _f1(*({(n, name, clause) for n, name, clause, _ in side} for side in sides)),
        "cause clause F1": _f1(*({(n, cause) for n, _, _, cause in side} for side in sides)),
    }


def _f1(true: Set[object], found: Set[object]) -> float:
    return 2 * len(true & found) / max(1, len(true) + len(found))
