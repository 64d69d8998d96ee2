"""[embedded]: the chat model that starts when no endpoint is configured, and the checker."""

import re
from pathlib import Path
from typing import Final

from pydantic import Field, field_validator

from schemas import limits
from schemas.settings.section import Section

CHECKER: Final = "checker"
"""What a criterion names in place of a table of [models], to be judged by the embedded entailment model."""
DEFAULT_CHECKER = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"


class EmbeddedSettings(Section):
    model: str | Path = "ibm-granite/granite-3.3-2b-instruct"
    checker: str = Field(DEFAULT_CHECKER, min_length=1, max_length=limits.NAME_CHARS)
    checker_languages: tuple[str, ...] = Field(("en",), min_length=1)
    slots: int = Field(3, ge=1, le=64)
    threads: int | None = Field(None, ge=1, le=1024)
    context_tokens: int = Field(8192, ge=512, le=1024 * 1024)

    @property
    def name(self) -> str:
        """As verdicts give it."""
        return self.model.stem if isinstance(self.model, Path) else self.model

    @field_validator("model")
    @classmethod
    def _is_file_or_convertible(cls, value: str | Path) -> str | Path:
        if str(value).lower().endswith(".gguf"):
            return Path(value)
        if not re.fullmatch(r"HuggingFaceTB/SmolLM[23]-[\w.-]+|ibm-granite/granite-3\.\d-\db-instruct", str(value)):
            raise ValueError(
                "must be the path of a .gguf file, or a Granite 3, SmolLM2 or SmolLM3 model on Hugging Face, such as "
                '"ibm-granite/granite-3.3-2b-instruct"; for any other model, download its GGUF file and name that'
            )
        return value
