"""A scripted judge with planted blind spots, a reflector that can mend them, and simulated labels to tune on.

Each bad text has one flaw. The judge catches a flaw only if its rubric has the rule for it, except that it always
fails a false claim, and fails a spoiler for the wrong reason. The reflector makes one edit for the commonest kind of
mistake that it is shown. It knows a flaw from a rationale, or from the words of a text that the judge passed; so with
no rationales it mends the plain misses too.
"""

import random
from collections import Counter

from tests.support.scripted import by_marker

CRITERION = "grounded"
FLAWS = {
    "false claim": "and it won nine Oscars",
    "hype": "the best film ever made",
    "vagueness": "it is sort of nice",
    "privacy": "as you watched at 3 am",
    "spoiler": "and the hero dies at the end",
}
WRONG_REASON = "The text is too long."


def rule_for(flaw):
    return f"Fail a text that has {flaw}."


def reason_for(flaw):
    return f"It has {flaw}."


def flaw_in(text):
    return next((flaw for flaw, words in FLAWS.items() if words in text), None)


def labelled(count, seed=0, flaws=tuple(FLAWS), name="item"):
    """Items and their labels, about half of them fails."""
    chance, items, labels = random.Random(seed), [], []
    for number in range(count):
        flaw = chance.choice(flaws) if chance.random() < 0.5 else None
        text = f"Film {seed}-{number} is a drama like one you saw" + (f", {FLAWS[flaw]}." if flaw else ".")
        items.append({"id": f"{name}-{number}", "text": text, "context": {"watched": f"history of {name}-{number}."}})
        label = {"label": "fail", "rationale": f"A rater saw {flaw}."} if flaw else {"label": "pass"}
        labels.append({"item_id": f"{name}-{number}", "criterion": CRITERION, "rater": "rater-1", **label})
    return items, labels


def edit(rules=(), remove=(), examples=()):
    return {"reason": "Scripted.", "add_rules": list(rules), "remove": list(remove), "add_examples": list(examples)}


def judge(call):
    flaw = flaw_in(call.text)
    if flaw and (flaw == "false claim" or rule_for(flaw) in call.system):
        return {"reason": reason_for(flaw), "label": "fail"}
    if flaw == "spoiler" or "Fail everything." in call.system:
        return {"reason": WRONG_REASON, "label": "fail"}
    return {"reason": "It is sound.", "label": "pass"}


def noisy_judge(call, noise=0.1):
    """Gives the other label on a share of the texts. Any change to its rubric changes which ones."""
    answer = judge(call)
    if random.Random(call.system + call.text).random() >= noise:
        return answer
    return {"reason": WRONG_REASON, "label": "pass" if answer["label"] == "fail" else "fail"}


def idle_reflector(call):
    """Each edit is new, and says nothing."""
    return edit([f"Read with care ({random.Random(call.user).getrandbits(32)})."])


def meta_judge(call):
    one, other = call.tagged("first") + call.tagged("second")
    return {"reason": "Scripted.", "same": any(flaw in one and flaw in other for flaw in FLAWS)}


def reflector(call):
    seen = Counter(filter(None, map(flaw_in, call.tagged("text"))))
    return edit([rule_for(flaw) for flaw, _ in seen.most_common(1)])


def script(call, **roles):
    return ({"verdict": judge, "comparison": meta_judge, "edit": reflector} | roles).get(call.kind, by_marker)(call)
