"""The check that a report on an export equals the live report."""

import pytest

from jurat.cli.commands.labels import _header
from jurat.cli.reporting.inputs import FileOptions, Files
from jurat.files import write_rows
from monitoring.scorecard.exports import exported
from monitoring.scorecard.report import report
from schemas.exported import ExportedLabel, ExportedVerdict


def _figures(value, path=""):
    """Every value of a report's JSON, by its path."""
    if not isinstance(value, dict | list):
        return {path: value}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return {name: each for key, inner in parts for name, each in _figures(inner, f"{path}/{key}").items()}


async def check_export(live, stem, suffix):
    """Returns the path of the labels."""
    await live.catch_up()
    options, paths = await live.options(), (f"{stem}-labels{suffix}", f"{stem}-verdicts{suffix}")
    labels, verdicts = await live.use(lambda joined: exported(joined.scorecard, options))
    write_rows(paths[0], labels, _header(ExportedLabel))
    write_rows(paths[1], verdicts, _header(ExportedVerdict))
    files = Files(FileOptions(labels=paths[0], judgments=paths[1:] if verdicts else ()), live.settings)
    compared = {"criteria": True, "bad_served": True} | ({"unmatched_labels": {"causes", "ids"}} if verdicts else {})
    from_files, from_topics = (
        _figures(each.model_dump(mode="json", include=compared))
        for each in (report(files.scorecard, (), files.options), await live.report(order="rows"))
    )
    assert from_files == pytest.approx(from_topics)
    return paths[0]
