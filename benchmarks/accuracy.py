"""The tables of accuracy in docs/accuracy.md.

python -m benchmarks.accuracy FOLDER, where FOLDER holds `1200tex`, `fmd`, `uiuc` and `KTH-TIPS2-b`.
"""

import argparse
from pathlib import Path

import entrotex as et
from entrotex.learn.classify.evaluation import without_unlabelled
from entrotex.learn.recipes import find_recipe

ROWS = {
    "1200tex/halves": {},
    "1200tex/5": {"shots": 5},
    "1200tex/leaves": {"groups": r"c\d+_\d+"},
    "fmd/halves": {},
    "fmd/5": {"shots": 5},
    "uiuc/1": {"shots": 1},
    "KTH-TIPS2-b/samples": {"protocol": "leave-group-out", "groups": "sample_(.)"},
}
UNLABELLED_ROWS = {f"{name}/{k}+pool": {"shots": k} for name in ("1200tex", "fmd") for k in (5, 1)}


def summary(result):
    ok, unfamiliar = result.statuses["ok"], result.statuses["unfamiliar"]
    return (
        f"{100 * result.accuracy:.2f} ± {100 * result.std:.1f}, "
        f"calibration error {result.calibration_error:.3f}, {ok['share']:.1%} ok "
        f"of which {ok['accuracy']:.1%} right, {unfamiliar['share']:.1%} unfamiliar"
    )


def measure(row, folder, recipe):
    folder = folder.resolve() / row.split("/")[0]
    if row in UNLABELLED_ROWS:
        result = et.evaluate(folder, recipe, unlabelled=folder, **UNLABELLED_ROWS[row])
        return f"{summary(result)}; without the pool {summary(without_unlabelled(result))}"
    return summary(et.evaluate(folder, recipe, **ROWS[row]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", nargs="+", choices=[*ROWS, *UNLABELLED_ROWS])
    parser.add_argument("--recipe", type=find_recipe, default="deep")
    given = parser.parse_args()
    for row in given.rows or ROWS | UNLABELLED_ROWS:
        print(f"{row}: {measure(row, given.folder, given.recipe)}", flush=True)
