"""Runs in the peers' environment: BARGAIN on the problems given as JSON on standard input.

A problem has each row's `chance` of a pass, the judge's verdict `passed`, and whether that verdict is already `paid`
for. The answer says which rows BARGAIN leaves to the cheap opinion, used in each of two ways.
"""

import json
import sys

import numpy as np
from BARGAIN import BARGAIN_A, Oracle, Proxy


class Recorded(Proxy):
    def __init__(self, says_pass, confidence):
        super().__init__(verbose=False, max_workers=1)
        self.says_pass, self.confidence = says_pass, confidence

    def proxy_func(self, row):
        return self.says_pass[row], self.confidence[row]


class RecordedJudge(Oracle):
    def __init__(self, passed):
        super().__init__(verbose=False, max_workers=1)
        self.passed = passed

    def oracle_func(self, row, proxy_output):
        return self.passed[row] == proxy_output, self.passed[row]


class Bargain(BARGAIN_A):
    """Keeps the number of rows above its threshold, which the library does not return."""

    trusted = 0

    def _BARGAIN_A__sample_till_confident_above_target(self, *args):
        result = super()._BARGAIN_A__sample_till_confident_above_target(*args)
        if result[0]:
            self.trusted = args[5]
        return result


def solve(seed, chance, passed, paid):
    chance = np.array(chance)
    # The noise breaks ties, so that a threshold can fall among equal scores.
    confidence = np.maximum(chance, 1 - chance) + np.random.default_rng(seed).random(len(chance)) * 1e-9

    def run(rows):
        bargain = Bargain(
            Recorded(chance >= 0.5, confidence), RecordedJudge(passed), 0.95, 0.05, verbose=False, seed=seed
        )
        return bargain, bargain.process(rows, return_oracle_usage=True)[1]

    _, asked = run(np.arange(len(chance)))
    bargain, _ = run(np.flatnonzero(paid))
    cut = np.sort(confidence[paid])[::-1][bargain.trusted]
    return {"batch": [not one for one in asked], "carried": (confidence > cut).tolist()}


json.dump([solve(seed, **problem) for seed, problem in enumerate(json.load(sys.stdin))], sys.stdout)
