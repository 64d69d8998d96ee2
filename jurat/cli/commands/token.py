"""jurat token create|list|revoke"""

import argparse
import sys
from typing import get_args

from jurat.cli.connect import connect
from jurat.cli.output import print_json, print_table, printable
from jurat.cli.tuning.names import COMMAND_LINE
from jurat.console.tokens import Tokens, sign_in_link
from schemas.access import AccessRole, Grant
from schemas.settings import load_settings
from workers.review.raters import known_raters


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    create = actions.add_parser("create", help="print a new token, and its sign-in link on standard error")
    create.add_argument("name", metavar="NAME", help="goes on this person's labels, votes and approvals")
    create.add_argument("--role", required=True, type=str.lower, choices=get_args(AccessRole), help="what it opens")
    create.add_argument(
        "--generator",
        action="append",
        default=[],
        metavar="NAME",
        help="a generator that the token submits and reads for, in place of its own name; repeat it for several",
    )
    listing = actions.add_parser("list", help="show who has a token")
    listing.add_argument("--all", action="store_true", help="include those that were revoked or have lapsed")
    revoke = actions.add_parser("revoke", help="end one token, or all of a person's")
    revoke.add_argument("which", metavar="ID_OR_NAME", help="as `token list` shows them")
    for action in (create, listing):
        action.add_argument("--json", action="store_true", help="print JSON")


async def run(args: argparse.Namespace) -> int:
    settings = load_settings(args.config)
    async with connect(settings) as process:
        await process.access.ready()
        tokens = Tokens(process.runtime, process.access, lambda: known_raters(process.access, process.reviews))
        if args.action == "create":
            await _create(tokens, args, settings.console.url)
        elif args.action == "list":
            _list(tokens, args)
        else:
            for grant in await tokens.revoke(args.which, COMMAND_LINE):
                print(f"Revoked {grant.id}, the {grant.role} token of {printable(grant.name)}.")
    return 0


async def _create(tokens: Tokens, args: argparse.Namespace, url: str) -> None:
    grant, token = await tokens.grant(args.name, args.role, COMMAND_LINE, generators=args.generator)
    link = None if grant.role == "generator" else sign_in_link(url, token)
    if args.json:
        print_json({"id": grant.id, "name": grant.name, "role": grant.role, "token": token, "link": link})
        return
    print(token)
    use = f"Sign in at {link}" if link else "Send it as `Authorization: Bearer TOKEN`."
    print(f"This token cannot be shown again. {use}", file=sys.stderr)


def _role(grant: Grant) -> str:
    return f"{grant.role} ({', '.join(grant.generators)})" if grant.generators else grant.role


def _list(tokens: Tokens, args: argparse.Namespace) -> None:
    grants = [(each, tokens.view.state(each)) for each in tokens.view.grants(ended=args.all)]
    if args.json:
        shown = {"id", "name", "role", "generators", "by", "at"}
        print_json([each.model_dump(include=shown) | {"state": state} for each, state in grants])
    elif grants:
        rows = [(each.id, each.name, _role(each), state, f"{each.at:%Y-%m-%d}", each.by) for each, state in grants]
        print_table(("id", "name", "role", "state", "created", "by"), rows)
    else:
        print("No tokens.", file=sys.stderr)
