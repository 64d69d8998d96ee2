"""The options of every command that reads a file of labels."""

from dataclasses import field
from typing import Annotated

from jurat.cli.options import Columns, about, flag, option_group
from jurat.files.labels import MarkFile
from jurat.files.marks import Vocabulary
from monitoring.scorecard.join import Which
from schemas.labels import Label


@option_group
class LabelOptions:
    columns: Columns = field(default_factory=dict)
    criterion: Annotated[str | None, about("NAME", "the criterion of rows that name none")] = None
    draft: Annotated[
        Which | None, flag("which draft of a revised text the raters read, for rows with no text and no attempt")
    ] = None
    raters: Annotated[
        str,
        about(
            "A,B,C",
            "the columns that hold raters' labels, on a sheet with one for each (default: found by their cells)",
        ),
    ] = ""

    def label_file(
        self, path: str, criteria: list[str], vocabulary: Vocabulary, kind: type[Label] = Label
    ) -> MarkFile[Label]:
        """`criteria` are those in the settings. If there is only one, it is that of a sheet that names none."""
        return MarkFile(
            kind,
            path,
            {name: header for name, header in self.columns.items() if name not in _VERDICTS_ONLY},
            criterion=self.criterion,
            otherwise=criteria[0] if len(criteria) == 1 else None,
            wide=[name.strip() for name in self.raters.split(",") if name.strip()],
            vocabulary=vocabulary,
        )


_VERDICTS_ONLY = ("judge", "reason", "confidence", "rubric_version")
