"""Posts out of pandas, and results into it."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd


def rows_of(posts: "pd.DataFrame | pd.Series[Any]") -> Iterable[object]:
    if isinstance(posts, pd.Series):
        return posts
    return (dict(zip(posts.columns, row, strict=True)) for row in posts.itertuples(index=False, name=None))


def from_results(
    results: Sequence[dict[str, Any] | None],
    index: "pd.Index[Any]",
    aspects: Sequence[str],
    analysers: Sequence[str],
) -> pd.DataFrame:
    """The columns are named as in the view `flagged_posts`, and have the same types whatever is missing."""

    def column(dtype: Any, name: str, part: str = "") -> "pd.Series[Any]":
        values = [result and result[name] for result in results]
        return pd.Series([each and each[part] for each in values] if part else values, dtype=dtype)

    columns = {}
    for name in aspects:
        columns[name] = column("boolean", name, "flag")
        columns[f"{name}_score"] = column(float, name, "score")
        columns[f"{name}_evidence"] = column(object, name, "evidence")
    for name in analysers:
        if name == "affect":
            columns |= {part: column(float, name, part) for part in ("valence", "arousal")}
        else:
            columns[name] = column(float if name == "rubric" else object, name)
    return pd.DataFrame(columns).set_axis(index)
