"""The rows of `jurat labels export`. They add what the live report learns from other topics, and lie on no topic.

The added names have a prefix, so that no column of a user's own file is taken for one.
"""

from typing import Literal

from schemas.gate import Verdict
from schemas.labels import Label

Mismatch = Literal["unknown_id", "unknown_text", "unknown_attempt"]
"""Why a label matches no draft."""
DraftStatus = Literal["served", "not_served", "written", Mismatch]
"""A `written` draft is a case that was made for the benchmark, and so no sample of traffic."""
RubricStatus = Literal["live", "continued", "retired"]
"""A `continued` version is retired, but is tested for drift as one with the live version."""


class ExportedLabel(Label):
    jurat_draft_status: DraftStatus | None = None


class ExportedVerdict(Verdict):
    jurat_rubric_status: RubricStatus | None = None
    jurat_rubric_pass_mark: int | None = None
    jurat_same_reason: dict[str, bool] | None = None
    """The meta-judge's answers about the id, by `reason_pair`."""
