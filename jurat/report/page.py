"""The report as one HTML page that needs no other file, no script and no network."""

import jinja2

from jurat.report import charts, wording
from monitoring.scorecard.report_types import Report
from schemas.record import now


def render_page(report: Report) -> str:
    loader = jinja2.PackageLoader("jurat.report")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.get_template("report.html").render(report=report, charts=charts, words=wording, at=now())
