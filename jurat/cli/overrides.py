"""Options that stand in for settings."""

from pydantic import ValidationError

from schemas.errors import BadInput, describe
from schemas.settings import Settings


def overridden(settings: Settings, table: str, **options: object) -> Settings:
    """With these keys of a table replaced, and checked as the file's are. An option that is None was not given."""
    section, given = getattr(settings, table), {key: value for key, value in options.items() if value is not None}
    try:
        return settings.model_copy(update={table: section.model_validate(dict(section) | given)})
    except ValidationError as error:
        raise BadInput(describe(error)) from None
