import pytest

from schemas.errors import ModelError
from schemas.gate import Explanation
from tests.support.scripted import by_marker
from workers.gate.gate import Gate
from workers.model.models import Models
from workers.rubrics.configured import configured_rubrics

SMALL = {"small": {"name": "decider", "api": "decisions"}}


@pytest.fixture
def decide(offline):
    async def decide(text, criteria, models=SMALL, revisions=0, cut=0.5, **fields):
        tables = {name: {"guideline": f"Guideline of {name}."} | table for name, table in criteria.items()}
        offline.configure(criteria=tables, models=models)
        settings = offline.settings
        bound = Models(settings)
        rubrics = configured_rubrics(settings, bound.judge_models())
        try:
            fitted = {name: each.model_copy(update={"cut": cut}) for name, each in rubrics.items()}
            return await Gate(fitted, settings.gate, revisions, bound).decide(Explanation(id="a", text=text, **fields))
        finally:
            await bound.close()

    return decide


async def test_criteria_that_share_a_decision_model_and_an_input_share_one_request(decide, model):
    scores = {"1": 0.4, "2": 0.0, "3": 0.25, "4": 0.35}
    model.script = lambda call: scores if "of tone" in call.system else 0.9 if "of grounded" in call.system else 0.2
    small = {"judge": "small"}
    criteria = {"grounded": small, "tone": small | {"scale": [1, 4], "pass_mark": 3}, "clear": small | {"sees": []}}
    decision = await decide("Words.", criteria, context={"year": 1999})

    assert len(model.calls) == 2
    assert {v.criterion: (v.judge, v.label, v.confidence) for v in decision.attempts[0].verdicts} == {
        "grounded": ("decider", "pass", pytest.approx(0.9)),
        "tone": ("decider", 4, pytest.approx(0.35)),
        "clear": ("decider", "fail", pytest.approx(0.8)),
    }


@pytest.mark.parametrize("api", ["decisions", "logprobs"])
async def test_the_cut_decides_and_a_fail_tells_the_reviser_what_to_mend(decide, model, api):
    model.script = lambda call: by_marker(call) if call.kind == "revision" else 0.6 if "FLAW" in call.text else 0.9
    tables = ({"grounded": {"judge": "small"}}, {"small": {"api": api}})
    assert (await decide("A FLAW.", *tables, revisions=1)).outcome == "served"
    assert (await decide("A FLAW.", *tables, revisions=1, cut=0.7)).text == "A mended."
    (revision,) = [call for call in model.calls if call.kind == "revision"]
    assert "Guideline of grounded." in revision.tagged("problems")[0]["grounded"]


async def test_a_refusal_is_no_verdict(decide, model):
    model.script = lambda call: None
    with pytest.raises(ModelError, match="no verdict on grounded"):
        await decide("Words.", {"grounded": {"judge": "small"}})


async def test_a_scale_with_two_digits_is_answered_in_letters(decide, model):
    model.script = lambda call: {"J": 0.8, "A": 0.2}
    criteria = {"grounded": {"judge": "small", "scale": [1, 10], "pass_mark": 6}}
    decision = await decide("Words.", criteria, {"small": {"api": "logprobs"}})
    assert decision.attempts[0].verdicts[0].label == 10
    assert "J for 10" in model.calls[0].system


async def test_a_long_context_comes_before_the_rubric_and_is_read_once_before_the_other_criteria_ask(decide, model):
    def script(call):
        at_once.append(model.in_flight)
        return by_marker(call)

    at_once, model.script = [], script
    await decide("Words.", {"grounded": {}, "complete": {}, "fair": {}}, context="A fact. " * 600)
    shared = {(call.system, call.user.partition("The criterion is")[0]) for call in model.calls}
    assert (len(model.calls), len(shared), at_once[0]) == (3, 1, 1)
    assert all("A fact." in start for _, start in shared)
    assert sorted(call.user.count("Guideline of fair") for call in model.calls) == [0, 0, 1]
