"""Which generators a request may submit for, and whose decisions it may read."""

from typing import Any, NamedTuple

from aiohttp import web

from jurat.console.guard import PERSON
from schemas.gate import Explanation


class Scope(NamedTuple):
    generators: tuple[str, ...] | None
    """None is all of them. What names no generator is in every scope."""

    def covers(self, generator: str | None) -> bool:
        return self.generators is None or generator is None or generator in self.generators

    def admit(self, fields: Any) -> Explanation:
        """An explanation that names no generator takes the first of the scope."""
        if self.generators and isinstance(fields, dict) and fields.get("generator") is None:
            fields = fields | {"generator": self.generators[0]}
        explanation = Explanation.admit_fields(fields)
        if self.covers(explanation.generator):
            return explanation
        raise web.HTTPForbidden(
            text=f"generator: this token submits for {', '.join(map(repr, self.generators or ()))}, and not for "
            f"{explanation.generator!r}; `jurat token create --generator` makes one for other names"
        )


def scope_of(request: web.Request) -> Scope:
    """A request with no token is let in only from the console's own machine, whose programs are trusted."""
    grant = request.get(PERSON)
    return Scope(grant.generators or (grant.name,) if grant and grant.role == "generator" else None)
