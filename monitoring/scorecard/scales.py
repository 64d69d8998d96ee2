"""Reading stored labels by the criteria's names and scales. The topic takes any label, and a scale can change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from monitoring.scorecard.join import Records
from schemas.labels import Label
from schemas.names import spelled_as
from schemas.record import Mark


class Scale(NamedTuple):
    since: float
    """When it went live, in seconds since 1970."""
    guideline_version: int
    marks: tuple[Mark, ...]


@dataclass(frozen=True)
class Scales:
    by_criterion: Mapping[str, Sequence[Scale]] = field(default_factory=dict)
    """Oldest first."""

    def fits(self, label: Label, at: float) -> bool:
        """Whether the mark is on the scale that was live at that time, or on that of the guideline that it names."""
        if not (scales := self.by_criterion.get(label.criterion)):
            return True
        live = next((each for each in reversed(scales) if each.since <= at), scales[0])
        named = (each for each in scales if each.guideline_version == label.guideline_version)
        return label.label in live.marks or any(label.label in each.marks for each in named)

    def read(self, records: Records) -> Records:
        """With each criterion in its own letter case, and the labels that do not fit its scale set aside."""
        labels = []
        for given in records.labels:
            if (name := spelled_as(given.label.criterion, self.by_criterion)) != given.label.criterion:
                given = given._replace(label=given.label.model_copy(update={"criterion": name}))
            if self.fits(given.label, given.at):
                labels.append(given)
        return replace(records, labels=labels, off_scale=len(records.labels) - len(labels))
