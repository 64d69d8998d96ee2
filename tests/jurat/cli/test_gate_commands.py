import json

import aiohttp
import pytest

from tests.support.scripted import by_marker, error
from tests.support.site import GATE, eventually, free_port

ROWS = [{"id": "good", "text": "Sound."}, {"id": "mended", "text": "A FLAW."}, {"id": "odd", "text": "Odd."}]


def confused_by_odd(call):
    return "No idea." if call.text == "Odd." else by_marker(call)


async def test_init_writes_settings_that_work_and_never_overwrites(offline, model):
    assert (await offline.run("init", "--config", "new/jurat.toml")).code == 0
    rows, server = offline.write("in.jsonl", ROWS[:1]), {"OPENAI_BASE_URL": model.url}
    judged = await offline.run("judge", rows, "--config", "new/jurat.toml", environment=server)
    assert [each["judge"] for each in judged.lines[0]["attempts"][0]["verdicts"]] == ["scripted", "scripted"]
    again = await offline.run("init", "--config", "new/jurat.toml")
    assert (again.code, "exists already" in again.err) == (2, True)


async def test_judge_prints_a_line_for_each_input_in_order(offline, model):
    model.script = confused_by_odd
    path = offline.write("in.jsonl", [*ROWS, {"id": "no-text"}, ROWS[0], {"id": "good", "text": "Other."}])
    result = await offline.run("judge", path)

    assert [(each["id"], each.get("outcome")) for each in result.lines] == [
        ("good", "served"),
        ("mended", "revised"),
        ("odd", None),
        ("no-text", None),
        ("good", "served"),
        ("good", None),
    ]
    assert "line 4" in result.lines[3]["error"]
    assert result.code == 1


async def test_judge_names_a_refused_key_and_stops(offline, model):
    model.script = lambda call: error(401, f"Incorrect key: {call.headers['Authorization']}")
    result = await offline.run("judge", offline.write("in.jsonl", ROWS), environment={"OPENAI_API_KEY": "top-secret"})
    assert result.code == 1
    assert all("api_key_env" in each["error"] for each in result.lines)
    assert "top-secret" not in result.out + result.err


@pytest.mark.parametrize(
    ("args", "code", "said"),
    [
        (("judge", "absent.jsonl"), 2, "absent.jsonl"),
        (("run", "juge"), 2, "no role 'juge'"),
        (("status", "--config", "absent.toml"), 2, "absent.toml"),
        (("status",), 1, "no broker is running"),
    ],
)
async def test_a_mistake_is_one_clear_line(offline, args, code, said):
    result = await offline.run(*args)
    assert (result.code, said in result.err, "Traceback" in result.err) == (code, True, False)


async def test_a_wrong_broker_url_and_model_name_are_named_at_start(offline, model):
    nobody = f"127.0.0.1:{free_port()}"
    offline.configure(
        kafka={"bootstrap": nobody},
        models={"judge": {"name": "scirpted"}, "generator": {"base_url": f"http://{nobody}/v1"}},
    )
    result = await offline.run("run", "judge", "critic")
    assert result.code == 1
    for said in ("does not list the model 'scirpted'", "check base_url", "check kafka.bootstrap"):
        assert said in result.err


async def test_submit_waits_and_a_dead_letter_is_listed_and_replayed_once(site, model):
    model.script = confused_by_odd
    path = site.write("in.jsonl", ROWS)
    async with site.runtime(*GATE):
        first = await site.run("submit", path, "--wait")
        assert (first.code, [each.get("outcome") for each in first.lines]) == (1, ["served", "revised", None])
        (letter,) = (await site.run("dead-letters", "list", "--json")).json
        assert letter["cause"] == first.lines[2]["error"]
        assert "no verdict on grounded" in (await site.run("dead-letters", "list")).out

        model.script = by_marker
        assert "Replayed 1" in (await site.run("dead-letters", "replay")).out
        await site.read("decisions", 3)
        assert "Replayed 0" in (await site.run("dead-letters", "replay")).out
        calls, again = len(model.calls), await site.run("submit", path, "--wait")
    assert (again.code, again.lines[:2], len(model.calls)) == (0, first.lines[:2], calls)


async def test_submit_publishes_nothing_from_a_file_with_a_bad_row(site):
    result = await site.run("submit", site.write("in.jsonl", [ROWS[0], {"id": "no-text"}]))
    assert (result.code, "in.jsonl, line 2" in result.err) == (2, True)
    assert await site.read("explanations") == []


async def test_status_shows_lag_and_the_role_that_is_missing(site):
    await site.publish("explanations", *ROWS)
    async with site.runtime("intake"):
        await site.read("drafts", 3)
        roles = {each["role"]: each for each in (await site.run("status", "--json")).json["roles"]}
        table = (await site.run("status")).out
    assert (roles["intake"]["workers"], roles["judge"]["lag"], roles["judge"]["workers"]) == (1, 3, 0)
    assert roles["judge"]["oldest_seconds"] > 0
    assert "jurat run judge" in table


async def test_a_role_serves_health_and_metrics_and_logs_json(site):
    port = free_port()
    site.configure(ops={"port": port, "log_format": "json"}, models={"default": {"output_price": 1e5}})
    running = await site.start(*GATE)
    await site.publish("explanations", *ROWS[:2])
    await site.read("decisions", 2)
    async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as http:
        assert (await http.get("/healthz")).status == 200

        async def drained():
            text = await (await http.get("/metrics")).text()
            return 'jurat_lag_records{role="ledger"} 0.0' in text and text

        metrics = await eventually(drained)
    for line in (
        'jurat_decisions_total{outcome="revised"} 1.0',
        "jurat_attempts_sum 3.0",
        'jurat_model_call_seconds_count{model="scripted"} 5.0',
        'jurat_model_tokens_total{kind="cached",model="scripted"} 300.0',
        'jurat_model_cost_total{model="scripted"} 5.0',
    ):
        assert line in metrics
    assert {json.loads(line)["level"] for line in running.log.splitlines()} == {"info"}
