"""Which generators a request may submit for, and whose decisions it may read."""

from typing import Any, NamedTuple

from aiohttp import web

from jurat.console.guard import PERSON
from jurat.console.services import services_of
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
        if not self.generators:
            raise web.HTTPUnauthorized(
                text="generator: send this generator's token, or leave the field out",
                headers={"WWW-Authenticate": "Bearer"},
            )
        raise web.HTTPForbidden(
            text=f"generator: this token submits for {', '.join(map(repr, self.generators))}, and not for "
            f"{explanation.generator!r}; `jurat token create --generator` makes one for other names"
        )


async def scope_of(request: web.Request) -> Scope:
    if grant := request.get(PERSON):
        return Scope(None if grant.role == "approver" else grant.generators or (grant.name,))
    # Once a generator has had a token, a request must not gain anything by leaving its token out.
    access = await services_of(request).access.ready()
    return Scope(() if any(each.role == "generator" for each in access.grants(ended=True)) else None)
