"""jurat.toml, with environment variables over it."""

import difflib
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, StringConstraints, ValidationError, model_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from schemas import limits
from schemas.errors import BadInput, describe
from schemas.screens import LEARNED
from schemas.settings.console import ConsoleSettings
from schemas.settings.embedded import CHECKER, EmbeddedSettings
from schemas.settings.gate import CriterionSettings, GateSettings
from schemas.settings.kafka import KafkaSettings
from schemas.settings.models import ModelSettings, ModelsSettings
from schemas.settings.monitor import MonitorSettings
from schemas.settings.ops import OpsSettings
from schemas.settings.pairwise import PairwiseSettings
from schemas.settings.review import ReviewSettings
from schemas.settings.section import Section, unknown_key
from schemas.settings.tuning import TuningSettings

DEFAULT_FILE = Path("jurat.toml")

NO_CRITERIA = (
    "the settings have no required criterion: add [criteria.NAME] with a guideline to jurat.toml "
    "(`jurat init` writes one), or name the file with --config"
)

CriterionName = Annotated[str, StringConstraints(pattern=r"^\w[\w .-]*$", max_length=64)]


class Settings(Section):
    installation: str | None = Field(None, min_length=1, max_length=limits.NAME_CHARS)
    data_dir: Path = Path(".jurat")
    kafka: KafkaSettings = KafkaSettings()
    models: ModelsSettings = ModelsSettings()
    generators: dict[str, ModelSettings] = {}
    gate: GateSettings = GateSettings()
    criteria: dict[CriterionName, CriterionSettings] = Field({}, max_length=limits.CRITERIA)
    monitor: MonitorSettings = MonitorSettings()
    review: ReviewSettings = ReviewSettings()
    tuning: TuningSettings = TuningSettings()
    pairwise: PairwiseSettings = PairwiseSettings()
    console: ConsoleSettings = ConsoleSettings()
    embedded: EmbeddedSettings = EmbeddedSettings()
    ops: OpsSettings = OpsSettings()

    @model_validator(mode="after")
    def _tables_match_their_uses(self) -> Self:
        for name, criterion in self.criteria.items():
            uses_checker = CHECKER in (criterion.judge, criterion.embedded_judge, *criterion.screens)
            if uses_checker and (criterion.scale or "context" not in criterion.sees):
                raise ValueError(f"criteria.{name}: the checker needs to see the context, and has no scale")
            if criterion.judge not in (*self.models.tables, CHECKER):
                raise ValueError(f"criteria.{name}.judge: there is no table [models.{criterion.judge[:60]}]")
            for screen in (each for each in criterion.screens if each not in (*self.models.tables, CHECKER, LEARNED)):
                raise ValueError(
                    f"criteria.{name}.screens: {screen[:60]!r} is not a table of [models], {CHECKER!r} or {LEARNED!r}"
                )
        if LEARNED in self.screen_tables:
            raise ValueError("models.learned: that is the name of the screen that needs no model; rename the table")
        if CHECKER in self.models.tables:
            raise ValueError("models.checker: the checker is no server; name its model in embedded.checker")
        for name in self.models.model_extra or ():
            # A table may be meant for an approved version, so only a near miss of a role's name is refused.
            named = any(name in (each.judge, *each.screens) for each in self.criteria.values())
            if not named and difflib.get_close_matches(name.lower(), ModelsSettings.model_fields, 1, 0.8):
                raise ValueError(f"models: {unknown_key(name, ModelsSettings)}")
        return self

    def judge_of(self, criterion: CriterionSettings) -> str:
        """A table of [models], or `checker`."""
        if criterion.embedded_judge and criterion.judge != CHECKER and not self.models.table(criterion.judge).base_url:
            return criterion.embedded_judge
        return criterion.judge

    @property
    def judge_tables(self) -> list[str]:
        """The tables of [models] that the gate judges with. The checker cannot say if a revision does its job."""
        named = [each for each in self.criteria.values() if self.judge_of(each) != CHECKER]
        for_revisions = ["judge"] if self.gate.max_revisions and not any(each.required for each in named) else []
        return list(dict.fromkeys([*(each.judge for each in named), *for_revisions]))

    @property
    def screen_tables(self) -> list[str]:
        """The tables of [models] that the criteria list as screens."""
        listed = {screen for criterion in self.criteria.values() for screen in criterion.screens}
        return [table for table in self.models.tables if table in listed]

    def reviser(self, generator: str) -> ModelSettings:
        """The model that revises a generator named in [generators]."""
        return self.models.table("generator").overridden_by(self.generators[generator])

    def require_prices_for_budget(self) -> None:
        """With no prices every call is free, and a limit on money would never be reached."""
        if self.tuning.max_cost and not any(model.input_price or model.output_price for _, model in self.models):
            raise BadInput("a budget of money needs prices: set input_price and output_price in [models.default]")

    def require_criteria(self) -> None:
        """Refuse to run a gate that would serve everything unjudged."""
        if not any(criterion.required for criterion in self.criteria.values()):
            raise BadInput(NO_CRITERIA)


class _Environment(Settings, BaseSettings):
    model_config = SettingsConfigDict(env_prefix="JURAT_", env_nested_delimiter="__", env_ignore_empty=True)


def load_settings(path: Path | None = None) -> Settings:
    """Read the named file, else ./jurat.toml if there is one. Paths in a file are relative to its folder."""
    if path is None and DEFAULT_FILE.exists():
        path = DEFAULT_FILE
    from_file = _read(path) if path else {}
    from_environment = _environment()
    try:
        settings = Settings.model_validate(_merged(from_file, from_environment))
    except ValidationError as error:
        sources = ([str(path)] if path else []) + (["JURAT_* variables"] if from_environment else [])
        raise BadInput(f"{' with '.join(sources)}: {describe(error)}") from None
    settings.require_prices_for_budget()
    anchored: Settings = _anchored(settings, (path or DEFAULT_FILE).absolute().parent)
    return anchored


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        cure = "; a name with a space or an accent goes in quotes" if "table declaration" in str(error) else ""
        raise BadInput(f"{path}: not valid TOML: {error}{cure}") from None


def _environment() -> dict[str, Any]:
    for name in os.environ:
        table = name.lower().removeprefix("jurat_").partition("__")[0]
        if name.startswith("JURAT_") and "__" in name and table not in Settings.model_fields:
            raise BadInput(f"{name}: {unknown_key(table, Settings)}")
    try:
        return EnvSettingsSource(_Environment)()
    except SettingsError as error:
        raise BadInput(f"JURAT_* variables: {error}") from None


def _merged(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """`over` laid on `base`. Variable names have no letter case, so they match a table's name in any."""
    merged, spelling = dict(base), {key.lower(): key for key in base}
    for name, value in over.items():
        key = spelling.get(name, name)
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merged(base[key], value) if both_tables else value
    return merged


def _anchored(section: Any, folder: Path) -> Any:
    if isinstance(section, Path):
        return folder / section.expanduser()
    if isinstance(section, dict):
        entries = {name: new for name, old in section.items() if (new := _anchored(old, folder)) is not old}
        return section | entries if entries else section
    if not isinstance(section, Section):
        return section
    anchored = {name: new for name, old in section if (new := _anchored(old, folder)) is not old}
    return section.model_copy(update=anchored) if anchored else section
