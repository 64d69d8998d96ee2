"""Measures the checker against people's labels: `python -m benchmarks.checker --cache FOLDER [--model NAME]`.

It takes 500 texts of each public data set in ../shared/data. Each of 20 splits holds out about 200 of them and fits on
the rest, with no context on both sides. The first run takes about 13 minutes of one core; the cache keeps every
output of the model, with the CPU time that it took.
"""

import argparse
import gzip
import hashlib
import random
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from monitoring.screens.linear import Features
from monitoring.screens.overlap import text_features
from monitoring.screens.regression import best_cut, fit_linear, held_out_scores, scores_of
from schemas.settings.embedded import DEFAULT_CHECKER
from workers.model.checker import CannotCheck, Checked
from workers.model.checker.reader import Reader
from workers.model.checker.result import Scores

DATA_SETS = ("begin", "defacto", "ragtruth-qa")
TEST_TEXTS, SPLITS = 200, 20


class Row(NamedTuple):
    text: str
    context: Any
    passed: bool
    group: str


class DiskCache(dict[str, Scores]):
    """Keeps scores in a file. `saved` adds up the CPU time that the scores read from it once took."""

    def __init__(self, path: Path) -> None:
        self._path, self._asked, self.saved = path, 0.0, 0.0
        stored = read_lines(path) if path.exists() else []
        self._seconds = {key: seconds for key, _, seconds in stored}
        super().__init__({key: Scores(*scores) for key, scores, _ in stored})

    def get(self, key: str) -> Scores | None:
        self.saved += self._seconds.get(key, 0)
        self._asked = time.process_time()
        return super().get(key)

    def __setitem__(self, key: str, scores: Scores) -> None:
        super().__setitem__(key, scores)
        self._seconds[key] = time.process_time() - self._asked
        with self._path.open("ab") as file:
            file.write(orjson.dumps([key, list(scores), self._seconds[key]]) + b"\n")


def read_lines(path: Path) -> list[Any]:
    content = path.read_bytes()
    return list(map(orjson.loads, (gzip.decompress(content) if path.suffix == ".gz" else content).splitlines()))


def read_rows(data: Path, name: str, texts: int) -> list[Row]:
    """The first rows in the order of their group's hash. The checker's constants were chosen on other groups."""
    if name == "defacto":
        labels = {label["item_id"]: label["label"] for label in read_lines(data / "defacto/labels.jsonl")}
        items = read_lines(data / "defacto/items.jsonl.gz")
        items = [item | {"label": labels[item["id"]], "group": item["context"]["article"]} for item in items]
    else:
        items = read_lines(data / f"judged/{name}.jsonl.gz")
    rows = [Row(item["text"], item["context"], item["label"] == "pass", item["group"]) for item in items]
    return sorted(rows, key=lambda row: hashlib.sha256(row.group.encode()).digest())[:texts]


def split(rows: list[Row], seed: int) -> tuple[list[int], list[int]]:
    """The rows to fit on, and those to test on."""
    groups = sorted({row.group for row in rows})
    random.Random(seed).shuffle(groups)
    order = sorted(range(len(rows)), key=lambda i: groups.index(rows[i].group))
    test = order[:TEST_TEXTS]
    return [i for i in order[TEST_TEXTS:] if rows[i].group != rows[test[-1]].group], test


def fitted_accuracy(rows: list[Row], features: list[Features | None]) -> str:
    """The mean balanced accuracy over the splits, and its standard deviation. A text with no features fails."""
    accuracies = []
    for seed in range(SPLITS):
        fit, test = split(rows, seed)
        known = [(features[i], rows[i].passed, rows[i].group) for i in fit if features[i]]
        given, passed, groups = zip(*known, strict=True)
        cut = best_cut(held_out_scores(given, passed, groups), passed)
        scores = scores_of(fit_linear(given, passed, groups), [features[i] or Features({}) for i in test])
        accuracies.append(balanced_accuracy_score([rows[i].passed for i in test], scores > cut))
    return f"{np.mean(accuracies):.3f} ± {np.std(accuracies):.3f}"


def check(reader: Reader, row: Row) -> Checked | None:
    try:
        return reader.check(row.text, row.context)
    except CannotCheck:
        return None


def measure(reader: Reader, cache: DiskCache, rows: list[Row]) -> list[str]:
    started = time.process_time() + cache.saved
    results = [check(reader, row) for row in rows]
    seconds = (time.process_time() + cache.saved - started) / len(rows)
    passed = [row.passed for row in rows]
    chances = np.array([one.probability if one else 0 for one in results])
    words = [text_features(row.text, row.context) for row in rows]
    both = [Features(one.signals, own.words) if one else None for one, own in zip(results, words, strict=True)]
    return [
        str(results.count(None)),
        f"{roc_auc_score(passed, chances):.3f}",
        f"{balanced_accuracy_score(passed, chances > 0.5):.3f}",
        fitted_accuracy(rows, [Features(one.signals) if one else None for one in results]),
        fitted_accuracy(rows, both),
        fitted_accuracy(rows, words),
        f"{seconds:.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--model", default=DEFAULT_CHECKER)
    parser.add_argument("--sets", nargs="+", choices=DATA_SETS, default=DATA_SETS)
    parser.add_argument("--texts", type=int, default=500, help=f"of each set, {TEST_TEXTS} of them for the test")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    cache = DiskCache(options.cache / "scores.jsonl")
    reader = Reader(options.model, 1, ["en"], cache)
    print(
        "| Data | Refused | AUC | No labels | Fitted | With hashed words | Words alone, fitted | CPU-seconds a text |"
    )
    print("| --- " * 8 + "|")
    for name in options.sets:
        rows = read_rows(options.data, name, options.texts)
        print("|", " | ".join([name, *measure(reader, cache, rows)]), "|", flush=True)


if __name__ == "__main__":
    main()
