import importlib
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from prometheus_client import generate_latest

from jurat.cli.roles import ROLES

DEPLOY = Path(__file__).parents[2] / "deploy"
SCRAPING, ALERTS = DEPLOY / "prometheus" / "prometheus.yml", DEPLOY / "prometheus" / "alerts.yml"
DASHBOARD = DEPLOY / "grafana" / "dashboards" / "jurat.json"


def promtool(*arguments):
    if not shutil.which("promtool"):
        pytest.skip("promtool is not on PATH")
    done = subprocess.run(["promtool", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_prometheus_scrapes_every_role():
    assert set(re.search(r"names: \[(.*)\]", SCRAPING.read_text())[1].split(", ")) == set(ROLES)
    promtool("check", "config", SCRAPING)


def test_each_alert_fires_when_it_should_and_not_otherwise():
    cases = Path(__file__).with_name("alerts.test.yml")
    assert set(re.findall(r"alert: (\w+)", ALERTS.read_text())) == set(
        re.findall(r"alertname: (\w+)", cases.read_text())
    )
    promtool("test", "rules", cases)


def test_the_dashboards_queries_are_valid_promql(tmp_path):
    panels = json.loads(DASHBOARD.read_text())["panels"]
    queries = [
        target["expr"].replace("$__rate_interval", "1m") for each in panels for target in each.get("targets", [])
    ]
    rules = [{"record": f"query:{number}", "expr": query} for number, query in enumerate(queries)]
    (tmp_path / "rules.yml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    assert rules
    promtool("check", "rules", tmp_path / "rules.yml")


@pytest.mark.parametrize("file", [ALERTS, DASHBOARD], ids=["alerts", "dashboard"])
def test_only_metrics_that_the_roles_export_are_used(file):
    for module in ("runtime.metrics", "model.metrics", "monitor.metrics", "gate.spending"):
        importlib.import_module(f"workers.{module}")
    exported = set(re.findall(r"# TYPE (\w+)", generate_latest().decode()))
    used = {re.sub("_(bucket|count|sum)$", "", name) for name in re.findall(r"jurat_\w+", file.read_text())}
    assert used
    assert used - exported == set()
