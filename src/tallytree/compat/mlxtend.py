"""The functions of `mlxtend.frequent_patterns`, so that a notebook moves over with one import."""

import bisect
from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any, Literal, cast

import numpy as np

import tallytree
from tallytree.compat.frame_rules import METRICS, rules_of_frame
from tallytree.errors import InputError
from tallytree.options import Resources
from tallytree.resources.budget import import_extra

__all__ = ["apriori", "association_rules", "fpgrowth", "fpmax"]

pd = import_extra("pandas", "pandas")


def apriori(
    df: Any,
    min_support: float = 0.5,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
    low_memory: bool = False,
    n_jobs: int | None = None,
    **resources: Any,
) -> Any:
    """The frequent itemsets of a one-hot frame, as the columns `support` and `itemsets`.

    `low_memory` sets a budget of 64M and `n_jobs` the workers (-1 is all), unless the further
    keywords, which are the resource options of `tallytree.mine`, say otherwise.
    """
    if low_memory:
        resources.setdefault("memory", "64M")
    if n_jobs not in (None, -1):
        resources.setdefault("workers", n_jobs)
    return _itemsets(df, "all", min_support, use_colnames, max_len, verbose, resources)


def fpgrowth(
    df: Any,
    min_support: float = 0.5,
    null_values: bool = False,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
    **resources: Any,
) -> Any:
    """The same itemsets as `apriori`."""
    _refuse_nulls(null_values)
    return _itemsets(df, "all", min_support, use_colnames, max_len, verbose, resources)


def fpmax(
    df: Any,
    min_support: float = 0.5,
    null_values: bool = False,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
    **resources: Any,
) -> Any:
    """The frequent itemsets that have no frequent superset, less those longer than `max_len`."""
    _refuse_nulls(null_values)
    return _itemsets(df, "maximal", min_support, use_colnames, max_len, verbose, resources)


def association_rules(
    df: Any,
    num_itemsets: int | None = 1,
    df_orig: Any = None,
    null_values: bool = False,
    metric: str = "confidence",
    min_threshold: float = 0.8,
    support_only: bool = False,
    return_metrics: Sequence[str] = tuple(METRICS),
) -> Any:
    """The rules of a frame of itemsets whose `metric` is at least `min_threshold`."""
    _refuse_nulls(null_values or df_orig is not None)
    if not {"support", "itemsets"} <= set(df.columns):
        raise InputError("The frame needs the columns 'support' and 'itemsets'.")
    if not len(df):
        raise InputError("The frame of frequent itemsets is empty. Lower min_support.")
    metric = "support" if support_only else metric
    for name in (metric, *return_metrics):
        if name not in METRICS:
            raise InputError(f"{name!r} is not a metric. Choose from: {', '.join(METRICS)}.")
    supports = dict(zip(map(frozenset, df["itemsets"]), df["support"], strict=True))
    lefts, rights, shares = rules_of_frame(
        supports, metric, min_threshold, num_itemsets or 1, support_only
    )
    if support_only:
        columns = dict.fromkeys(return_metrics, np.full(len(lefts), np.nan))
        columns["support"] = shares.both
    else:
        columns = {name: METRICS[name](shares) for name in return_metrics}
    return pd.DataFrame({"antecedents": lefts, "consequents": rights, **columns})


def _refuse_nulls(asked: bool) -> None:
    if asked:
        raise NotImplementedError(
            "null_values and df_orig are not supported. To count unknown cells as absent, "
            "pass df.fillna(False)."
        )


def _itemsets(
    df: Any,
    kind: Literal["all", "maximal"],
    min_support: float,
    use_colnames: bool,
    max_len: int | None,
    verbose: int,
    resources: dict[str, Any],
) -> Any:
    for name in resources.keys() - {spec.name for spec in fields(Resources)}:
        raise TypeError(f"{name!r} is no keyword of mlxtend's, nor one for resources.")
    if not 0 < min_support <= 1:
        raise InputError(f"min_support must be above 0 and at most 1, not {min_support}.")
    rows = len(df)
    counted: list[tuple[int, list[int], int]] = []
    if (flags := _flags(df)).size and flags.any().any():
        # The least count whose support, as the float in the result, reaches the threshold.
        least = bisect.bisect_left(range(rows + 1), min_support, key=lambda count: count / rows)
        with tallytree.mine(
            flags,
            layout="onehot",
            min_count=least,
            kind=kind,
            max_len=max_len or None,
            progress=bool(verbose),
            **resources,
        ) as found:
            positions = cast("Iterable[tuple[tuple[int, ...], int]]", found)
            counted = sorted((len(items), sorted(items), count) for items, count in positions)
    names = list(df.columns if use_colnames else flags.columns)
    itemsets = [frozenset([names[item] for item in items]) for _, items, _ in counted]
    supports = np.array([count / rows for *_, count in counted], float)
    return pd.DataFrame({"support": supports, "itemsets": pd.Series(itemsets, dtype=object)})


def _flags(df: Any) -> Any:
    """The frame as booleans, with each column named by its position."""
    flags = df.set_axis(range(df.shape[1]), axis=1)
    others = [n for n, dtype in enumerate(df.dtypes) if dtype not in (bool, pd.SparseDtype(bool))]
    for number in others:
        if not (allowed := flags[number].isin([0, 1]).to_numpy(bool)).all():
            raise InputError(
                f"Column {df.columns[number]!r} holds {flags[number].iloc[allowed.argmin()]}. "
                "A one-hot frame may hold only True, False, 0 and 1."
            )
    return flags.astype({n: _flag_type(flags[n].dtype) for n in others}) if others else flags


def _flag_type(dtype: Any) -> Any:
    return pd.SparseDtype(bool) if isinstance(dtype, pd.SparseDtype) else bool
