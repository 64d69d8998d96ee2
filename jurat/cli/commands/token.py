"""jurat token create|list|revoke"""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from jurat.cli.connect import connect
from jurat.cli.options import (
    Config,
    Json,
    about,
    any_case,
    command,
    flag,
)
from jurat.cli.output import print_json, print_table, printable
from jurat.cli.tuning.names import COMMAND_LINE
from jurat.console.tokens import Tokens, sign_in_link
from schemas.access import AccessRole, Grant
from schemas.settings import Settings, load_settings
from workers.review.raters import known_raters

app = command("token")


@asynccontextmanager
async def _open_tokens(settings: Settings) -> AsyncIterator[Tokens]:
    async with connect(settings) as process:
        await process.access.ready()
        yield Tokens(process.runtime, process.access, lambda: known_raters(process.access, process.reviews))


@app.command(help="Print a new token, and its sign-in link on standard error.")
async def create(
    name: Annotated[str, about("NAME", "goes on this person's labels, votes and approvals")],
    /,
    *,
    role: Annotated[AccessRole, any_case("what it opens")],
    generator: Annotated[
        tuple[str, ...],
        about("NAME", "a generator that the token submits and reads for, in place of its own name; repeatable"),
    ] = (),
    json: Json = False,
    config: Config = None,
) -> None:
    async with _open_tokens(settings := load_settings(config)) as tokens:
        grant, token = await tokens.grant(name, role, COMMAND_LINE, generators=generator)
    link = None if grant.role == "generator" else sign_in_link(settings.console.url, token)
    if json:
        print_json({"id": grant.id, "name": grant.name, "role": grant.role, "token": token, "link": link})
        return
    print(token)
    use = f"Sign in at {link}" if link else "Send it as `Authorization: Bearer TOKEN`."
    print(f"This token cannot be shown again. {use}", file=sys.stderr)


def _role(grant: Grant) -> str:
    return f"{grant.role} ({', '.join(grant.generators)})" if grant.generators else grant.role


@app.command(name="list", help="Show who has a token.")
async def list_tokens(
    *,
    all: Annotated[bool, flag("include those that were revoked or have lapsed")] = False,
    json: Json = False,
    config: Config = None,
) -> None:
    async with _open_tokens(load_settings(config)) as tokens:
        grants = [(each, tokens.view.state(each)) for each in tokens.view.grants(ended=all)]
    if json:
        shown = {"id", "name", "role", "generators", "by", "at"}
        print_json([each.model_dump(include=shown) | {"state": state} for each, state in grants])
    elif grants:
        rows = [(each.id, each.name, _role(each), state, f"{each.at:%Y-%m-%d}", each.by) for each, state in grants]
        print_table(("id", "name", "role", "state", "created", "by"), rows)
    else:
        print("No tokens.", file=sys.stderr)


@app.command(help="End one token, or all of a person's.")
async def revoke(
    id_or_name: Annotated[str, about("ID_OR_NAME", "as `token list` shows them")], /, *, config: Config = None
) -> None:
    async with _open_tokens(load_settings(config)) as tokens:
        for grant in await tokens.revoke(id_or_name, COMMAND_LINE):
            print(f"Revoked {grant.id}, the {grant.role} token of {printable(grant.name)}.")
