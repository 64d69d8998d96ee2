"""The `local` extra, which only the embedded parts need."""

from importlib.util import find_spec

from schemas.errors import BadInput


def require_extra(part: str, modules: list[str], *, otherwise: str) -> None:
    if missing := [name for name in modules if find_spec(name) is None]:
        raise BadInput(
            f"the embedded {part} needs {', '.join(missing)}: install Jurat with its `local` extra "
            f"(add [local] to what you gave pip, as in pip install '.[local]'), or {otherwise}"
        )
