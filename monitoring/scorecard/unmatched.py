"""Labels that match no draft and no verdict, as imports, reports and the console show them."""

from collections import Counter
from collections.abc import Sequence

from schemas.exported import Mismatch
from schemas.record import Frozen

_IDS_NAMED = 5
_CAUSES: dict[Mismatch, str] = {
    "unknown_id": "with an unknown id",
    "unknown_text": "with a text that no draft of the id has",
    "unknown_attempt": "on a draft that is not on record",
}


class UnmatchedLabels(Frozen):
    count: int = 0
    causes: dict[Mismatch, int] = {}
    ids: list[str] = []
    """The first few."""
    off_scale: int = 0
    """Beside `count`: those that were set aside because they do not fit their criterion's scale."""
    summary: str = ""
    """For a person. Empty if there are none."""


def unmatched_labels(found: Sequence[tuple[str, Mismatch]], off_scale: Sequence[str] = ()) -> UnmatchedLabels:
    """`off_scale` has the id of each label that was set aside."""
    unmatched = _without_drafts(found)
    if not off_scale:
        return unmatched
    summary = (
        f"{unmatched.summary} {len(off_scale):,} {'label is' if len(off_scale) == 1 else 'labels are'} left out as "
        f"not on the criterion's scale. See {', '.join(map(repr, list(dict.fromkeys(off_scale))[:_IDS_NAMED]))}."
    )
    return unmatched.model_copy(update={"off_scale": len(off_scale), "summary": summary.lstrip()})


def _without_drafts(found: Sequence[tuple[str, Mismatch]]) -> UnmatchedLabels:
    if not found:
        return UnmatchedLabels()
    causes, ids = Counter(cause for _, cause in found), list(dict.fromkeys(id for id, _ in found))[:_IDS_NAMED]
    counts = ", ".join(f"{count:,} {_CAUSES[cause]}" for cause, count in causes.items())
    summary = (
        f"{len(found):,} {'label matches' if len(found) == 1 else 'labels match'} no draft, and no judge is scored on "
        f"{'it' if len(found) == 1 else 'them'}: {counts}. "
        f"See {', '.join(map(repr, ids))}."
    )
    return UnmatchedLabels(count=len(found), causes=dict(causes), ids=ids, summary=summary)
