"""A criterion's benchmark: labelled drafts, each with the panel's answer and its split."""

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Literal, get_args

from monitoring.scorecard.join import Which
from monitoring.scorecard.panel import majority
from monitoring.scorecard.scorecard import Scorecard
from schemas.labels import Item, Label
from schemas.names import folded
from schemas.record import Mark
from schemas.settings.gate import Criterion
from schemas.settings.tuning import TuningSettings

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)

_RATIONALES = 3


def split_of(text: str, settings: TuningSettings) -> Split:
    """By a hash of the text's letters and digits, so that a text keeps its split under any id, context or spacing."""
    letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold())) or text
    point = int.from_bytes(hashlib.blake2b(letters.encode(), digest_size=8).digest()) / 2**64
    if point < settings.test_share:
        return "test"
    return "validation" if point < settings.test_share + settings.validation_share else "train"


@dataclass(frozen=True, eq=False)
class Example:
    item: Item
    fails: bool
    mark: Mark
    """The commonest mark on the majority's side."""
    rationales: tuple[str, ...]
    """Of raters on the majority's side."""
    split: Split
    weight: float | None = None
    """How many drafts of live traffic it stands for. None if it was not sampled from them."""

    @property
    def explained(self) -> bool:
        """Whether a judge's reason for failing it can be checked."""
        return self.fails and bool(self.rationales)


@dataclass
class Benchmark:
    criterion: str
    examples: list[Example] = field(default_factory=list)
    """In the order of their fingerprints, which is random and owes nothing to the order of arrival."""
    left_out: Counter[str] = field(default_factory=Counter)

    def split(self, name: Split) -> list[Example]:
        return [example for example in self.examples if example.split == name]

    def shortfall(self, settings: TuningSettings) -> str | None:
        """Why it is too small to tune on, if it is."""
        whole = _balance(self.examples)
        if whole["fails"] < settings.min_fails or whole["passes"] < settings.min_passes:
            return (
                f"the benchmark is too small: it has {whole['fails']} fails and {whole['passes']} passes, and tuning "
                f"needs at least {settings.min_fails} and {settings.min_passes}"
            )
        for name in SPLITS:
            if lacking := [kind for kind in ("fails", "passes") if not _balance(self.split(name))[kind]]:
                return f"the benchmark is too small: its {name} split has no {lacking[0]}"
        return None

    def summary(self, settings: TuningSettings) -> dict[str, Any]:
        return _balance(self.examples) | {
            "splits": {name: _balance(self.split(name)) for name in SPLITS},
            "sources": dict(Counter(example.item.source for example in self.examples)),
            "left_out": dict(self.left_out),
            "shortfall": self.shortfall(settings),
        }


def _balance(examples: list[Example]) -> dict[str, Any]:
    fails = sum(example.fails for example in examples)
    unexplained = fails - sum(example.explained for example in examples)
    return {
        "items": len(examples),
        "fails": fails,
        "passes": len(examples) - fails,
        "fails_without_rationale": unexplained,
    }


def labelled_drafts(
    items: Iterable[Item], labels: Iterable[Label], which: Which | None = "last"
) -> list[tuple[Item | None, Label]]:
    """Each rater's last label on each draft of some files, with that draft if its text is known."""
    scorecard = Scorecard()
    for item in items:
        scorecard.add_item(item)
    scorecard.add_labels_of_file(list(labels), which)
    return labelled_in(scorecard)


def labelled_in(scorecard: Scorecard) -> list[tuple[Item | None, Label]]:
    """The same, of all that a scorecard holds. A text that was imported as a written case keeps that source."""
    return [
        (next((item for item in draft.copies if item.source != "sampled"), draft.item), label)
        for label, draft, _ in scorecard.resolved()
    ]


def build_benchmark(
    name: str,
    criterion: Criterion,
    labelled: Iterable[tuple[Item | None, Label]],
    settings: TuningSettings,
    guideline_version: int | None = None,
    other_scales: Collection[int] = (),
) -> Benchmark:
    """Drafts with the same text and context (and prompt, if it is seen) count once, with a label from each rater.

    `other_scales` are the versions of the guideline under which a number meant something else.
    """
    benchmark, marks = Benchmark(name), set(criterion.labels) | {"pass", "fail"}
    wanted = guideline_version if settings.current_guideline_only else None
    panels: dict[tuple[str, str], list[tuple[Item, Label]]] = {}
    for item, label in labelled:
        if label.criterion != name:
            continue
        if item is None:
            benchmark.left_out["labels whose text is unknown"] += 1
        elif label.label not in marks or (
            isinstance(label.label, int) and (label.guideline_version or 1) in other_scales
        ):
            benchmark.left_out["labels that are not on the scale"] += 1
        elif wanted and (label.guideline_version or 1) != wanted:
            benchmark.left_out["labels under another guideline"] += 1
        else:
            prompt = item.prompt if item.prompt and "prompt" in criterion.sees else ""
            panels.setdefault((item.fingerprint, prompt), []).append((item, label))
    weights = _traffic_weights(name, chain.from_iterable(panels.values()))
    for (content, _), panel in sorted(panels.items()):
        item = min((item for item, _ in panel), key=lambda item: (item.item_id, item.attempt))
        ordered = sorted((label for _, label in panel), key=lambda label: (folded(label.rater), label.item_id))
        labels = list({folded(label.rater): label for label in ordered}.values())
        side = majority("pass" if criterion.passes(label.label) else "fail" for label in labels)
        if side is None:
            benchmark.left_out["drafts with a tied panel"] += 1
            continue
        agreeing = [label for label in labels if criterion.passes(label.label) == (side == "pass")]
        rationales = dict.fromkeys(words for label in agreeing if (words := (label.rationale or "").strip()))
        mark = Counter(label.label for label in agreeing).most_common(1)[0][0]
        split = split_of(item.text, settings)
        weight = sum(weights.get((item_id, content), 0) for item_id in {each.item_id for each, _ in panel}) or None
        benchmark.examples.append(Example(item, side == "fail", mark, tuple(rationales)[:_RATIONALES], split, weight))
    _keep_drafts_together(benchmark)
    return benchmark


def _traffic_weights(criterion: str, labelled: Iterable[tuple[Item, Label]]) -> dict[tuple[str, str | None], float]:
    """By id and fingerprint, as the monitor weights them."""
    scorecard = Scorecard()
    for item, label in labelled:
        scorecard.add_item(item)
        scorecard.add_label(label)
    return {(case.item_id, case.fingerprint): case.weight for case in scorecard.cases(criterion)}


def _keep_drafts_together(benchmark: Benchmark) -> None:
    """A revision is nearly its earlier draft, so a submission's drafts stay only in their most guarded split."""
    most_guarded = {
        (each.item.item_id, each.item.decided_at): split for split in SPLITS for each in benchmark.split(split)
    }
    kept = [each for each in benchmark.examples if each.split == most_guarded[each.item.item_id, each.item.decided_at]]
    if left_out := len(benchmark.examples) - len(kept):
        benchmark.left_out["drafts with a revision or original in another split"] = left_out
    benchmark.examples = kept
