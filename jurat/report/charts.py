"""The report's plots. Each is an SVG in a `data:` URI for an <img>, where no script runs, or None if it is empty."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import pygal
from pygal.style import Style

from monitoring.scorecard.report_types import CriterionReport, JudgeReport, Scores
from schemas.estimate import Estimate

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a5195", "#000000")
_GREY = "#8a93a0"
_FIFTHS = [step / 5 for step in range(6)]
_MOST_LINES = 12


def reliability(judges: Mapping[str, JudgeReport]) -> str | None:
    """How often each judge was right, against how sure it was."""
    binned = {name: judge.reliability for name, judge in judges.items() if judge.reliability}
    if not binned:
        return None
    chart = _chart(pygal.XY, 1, x_title="Confidence", y_title="Agreed with the panel", range=(0, 1), xrange=(0, 1))
    chart.x_labels = chart.y_labels = _FIFTHS
    chart.add("perfect calibration", [(0, 0), (1, 1)], show_dots=False, stroke_style={"dasharray": "4 4"})
    for name, bins in binned.items():
        chart.add(name, [(one.confidence, one.accuracy.value) for one in bins])
    return _uri(chart)


def agreement(criterion: CriterionReport) -> str | None:
    """Cohen's kappa with its interval: of a rater with a rater, then of each judge with a rater."""
    people = criterion.humans.cohen_kappa
    kappas = [("another rater", people)]
    kappas += [(name, judge.kappa_with_a_rater) for name, judge in criterion.judges.items()]
    known = [(name, kappa) for name, kappa in kappas if kappa.value is not None][:_MOST_LINES]
    if not known:
        return None
    lowest = min(0, *(kappa.low or 0 for _, kappa in known))
    chart = _chart(pygal.XY, int(people.value is not None), x_title="Cohen's kappa with a rater")
    chart.config(xrange=(lowest, 1), range=(0, len(known)), show_legend=False, truncate_label=26)
    chart.x_labels = [step / 5 for step in range(-5, 6) if step / 5 >= lowest]
    heights = [len(known) - row - 0.5 for row in range(len(known))]
    chart.y_labels = [{"label": _printable(name), "value": y} for y, (name, _) in zip(heights, known, strict=True)]
    for y, (name, kappa) in zip(heights, known, strict=True):
        points = ((kappa.low, 0), (kappa.value, 5), (kappa.high, 0))
        chart.add(name, [{"value": (x, y), "node": {"r": radius}} for x, radius in points])
    return _uri(chart)


def attempts(rates: Mapping[str, Sequence[Estimate]]) -> str | None:
    """The share of each generator's explanations that had passed by each attempt."""
    if not rates:
        return None
    drafts = max(map(len, rates.values()))
    chart = _chart(pygal.Line, 0, y_title="Passed so far", range=(0, 1), value_formatter=lambda rate: f"{rate:.0%}")
    chart.x_labels, chart.y_labels = ["first draft", *(f"revision {n}" for n in range(1, drafts))], _FIFTHS
    for name, own in sorted(rates.items(), key=lambda pair: -pair[1][0].n)[:_MOST_LINES]:
        chart.add(name, [own[min(attempt, len(own) - 1)].value for attempt in range(drafts)])
    return _uri(chart)


def band_over_time(scores: Mapping[str, Scores], metric: str) -> str | None:
    """The judge in each review round, beside the raters' mean and the floor of their band."""
    rounds = {name: one for name, one in scores.items() if getattr(one, metric).value is not None}
    if not rounds:
        return None
    chart = _chart(pygal.Line, 2, y_title=metric.replace("_", " ").capitalize(), range=(0, 1), x_label_rotation=25)
    chart.config(x_labels_major_count=8, show_minor_x_labels=False, truncate_label=22)
    chart.x_labels, chart.y_labels = [_printable(name) for name in rounds], _FIFTHS
    bands = [one.band.get(metric) for one in rounds.values()]
    chart.add("raters' mean", [band and band.mean for band in bands], dots_size=2)
    floors = [band and max(band.floor, 0) for band in bands]
    chart.add("band's floor (dashed)", floors, dots_size=1, stroke_style={"dasharray": "4 4"})
    chart.add("judge", [getattr(one, metric).value for one in rounds.values()])
    lowest = min(value for series, _ in chart.raw_series for value in series if value is not None)
    if lowest >= 0.5:
        chart.range, chart.y_labels = (0.5, 1), [step / 10 for step in range(5, 11)]
    return _uri(chart)


def _chart(kind: Any, grey_lines: int, **options: Any) -> Any:
    sizes = {f"{part}_font_size": 13 for part in ("label", "major_label", "legend", "title")}
    style = Style(
        background="#fff",
        plot_background="#fff",
        foreground="#4b5563",
        foreground_strong="#374151",
        foreground_subtle="#d5d9df",
        guide_stroke_color="#e5e7eb",
        major_guide_stroke_color="#e5e7eb",
        font_family="system-ui, sans-serif",
        colors=(_GREY,) * grey_lines + _COLOURS,
        stroke_width=2,
        stroke_opacity=1,
        opacity=1,
        **sizes,
    )
    layout = {
        "width": 560,
        "height": 340,
        "legend_at_bottom": True,
        "truncate_legend": 28,
        "dots_size": 3.5,
        "margin_right": 40,
    }
    return kind(style=style, js=[], explicit_size=True, no_prefix=True, legend_at_bottom_columns=2, **layout, **options)


def _printable(name: str) -> str:
    """XML has no way to write a control character."""
    return "".join(character if character.isprintable() else "�" for character in name)


def _uri(chart: Any) -> str:
    # pygal leaves too little room for a legend of several rows.
    chart.margin_bottom = 12 + 6 * len(chart.raw_series) * chart.config.show_legend
    for _, series in chart.raw_series:
        series["title"] = _printable(series["title"])
    return f"data:image/svg+xml;base64,{base64.b64encode(chart.render()).decode()}"
