"""The names of the rating methods, which a command's options need before anything heavy is imported."""

from typing import Literal

Method = Literal["bradley-terry", "elo", "trueskill"]
METHODS: dict[Method, str] = {"bradley-terry": "Bradley–Terry", "elo": "Elo", "trueskill": "TrueSkill"}
