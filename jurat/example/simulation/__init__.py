"""A simulated past for `jurat demo --keep`, so that the console has something to show.

No model and no person took part. Texts are put together from parts, each with known flaws or none, and the judge, the
raters and the voters are dice. Every id and name says so. Sampling, statistics and drift detection are the real ones.
"""

NOTICE = "This is the demo. Whatever is named “simulated” came from dice: no model and no person took part."

JUDGE = "simulated-judge"
RATERS = ("simulated-rater-1", "simulated-rater-2", "simulated-rater-3")
GENERATORS = {"simulated-large": 0.07, "simulated-medium": 0.12, "simulated-small": 0.19}
"""Each with its chance of each kind of flaw."""
