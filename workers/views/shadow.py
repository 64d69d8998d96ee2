"""What candidates would have changed on live traffic: a fold of the `shadow` topic."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from monitoring.statistics.estimate import Estimate, proportion
from schemas.errors import BadInput
from schemas.rubrics import ShadowVerdict
from schemas.topics import Entry, Topic
from workers.views.memory import MemoryView


@dataclass(frozen=True)
class Shadowing:
    judged: int
    changed: Estimate
    would_fail: list[ShadowVerdict]
    """Drafts that the live rubric passed."""
    would_pass: list[ShadowVerdict]


class ShadowView(MemoryView):
    topics = (Topic.SHADOW,)

    def __init__(self, erased: Callable[[str], bool]) -> None:
        self._erased = erased
        super().__init__()

    def clear(self) -> None:
        self._verdicts: dict[tuple[str, int], dict[tuple[str, int], ShadowVerdict]] = {}

    def fold(self, topic: Topic, entries: Sequence[Entry]) -> None:
        for entry in entries:
            with suppress(BadInput):
                verdict = ShadowVerdict.decode(entry.value)
                of_candidate = self._verdicts.setdefault((verdict.criterion, verdict.version), {})
                of_candidate.setdefault((verdict.item_id, verdict.attempt), verdict)

    def count(self, criterion: str, version: int) -> int:
        return len(self._verdicts.get((criterion, version), ()))

    def has(self, criterion: str, version: int, item_id: str, attempt: int) -> bool:
        return (item_id, attempt) in self._verdicts.get((criterion, version), ())

    def summary(self, criterion: str, version: int) -> Shadowing:
        verdicts = [v for v in self._verdicts.get((criterion, version), {}).values() if not self._erased(v.item_id)]
        fails, passes = ([v for v in verdicts if v.change == way] for way in ("would_fail", "would_pass"))
        return Shadowing(len(verdicts), proportion(len(fails) + len(passes), len(verdicts)), fails, passes)
