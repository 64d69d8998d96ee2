"""Labelled texts from files."""

from collections.abc import Mapping
from dataclasses import replace

from jurat.cli.label_options import LabelOptions
from jurat.files.benchmark import read_drafts
from jurat.files.layout import quoted
from jurat.files.marks import Vocabulary
from monitoring.scorecard.benchmark import labelled_drafts
from monitoring.scorecard.join import naming_their_items
from schemas.errors import BadInput
from schemas.labels import Item, Label, Source
from schemas.settings.gate import Criterion

_ITEM_FIELDS = {"item_id": "id"} | {name: name for name in ("id", "text", "context", "generator", "attempt", "source")}
_NOT_OF_LABELS = ("id", "context", "source")


def read_texts(path: str, columns: Mapping[str, str]) -> list[Item]:
    """Any labels beside the texts are left unread, and never join the context."""
    if not (items := read_drafts(path, columns, [*Label.model_fields, "split"], "sampled")):
        raise BadInput(f"{path} holds no texts")
    return items


def read_labelled(
    items_path: str,
    labels_path: str | None,
    options: LabelOptions,
    criteria: Mapping[str, Criterion],
    source: Source | None,
) -> tuple[list[Item], list[tuple[Item | None, Label]]]:
    """The texts, and each rater's last label on each, with its text."""
    items, labels = read_texts_and_labels(items_path, labels_path, options, criteria, source)
    return items, labelled_drafts(items, labels, options.draft)


def read_texts_and_labels(
    items_path: str,
    labels_path: str | None,
    options: LabelOptions,
    criteria: Mapping[str, Criterion],
    source: Source | None,
) -> tuple[list[Item], list[Label]]:
    """Each label names its text by a fingerprint. With no `labels_path`, the labels are in the file of texts."""
    one_file = labels_path in (None, items_path)
    if one_file and items_path == "-":
        raise BadInput("a file with both texts and labels is read twice, so it cannot be standard input")
    columns = {field: header for field, header in options.columns.items() if field not in _NOT_OF_LABELS}
    if one_file and "id" in options.columns:
        columns["item_id"] = options.columns["id"]
    vocabulary = Vocabulary(criteria, scales={name: one.labels for name, one in criteria.items()})
    file = replace(options, columns=columns).label_file(labels_path or items_path, list(criteria), vocabulary)
    if not (labels := list(file)):
        raise BadInput(f"{labels_path or items_path} holds no labels")
    of_items = {
        _ITEM_FIELDS.get(field, field): header
        for field, header in options.columns.items()
        if "." in field or (field in _ITEM_FIELDS and (one_file or field != "item_id"))
    }
    withheld = [*(file.mark_columns if one_file else ()), *options.columns.values(), *Label.model_fields, "split"]
    items = read_drafts(items_path, of_items, withheld, source)
    if {item.item_id for item in items}.isdisjoint(label.item_id for label in labels):
        found, wanted = [item.item_id for item in items[:3]], [label.item_id for label in labels[:3]]
        raise BadInput(
            f"{items_path}: no text has a label; its ids begin {quoted(found)}, and the labels' {quoted(wanted)}"
        )
    return items, naming_their_items(labels, items, options.draft)
