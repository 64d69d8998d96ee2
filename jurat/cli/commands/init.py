"""jurat init"""

import secrets
import sys
from importlib.resources import files

from jurat.cli.options import Config, command
from schemas.errors import BadInput
from schemas.settings import DEFAULT_FILE

app = command("init", "It never overwrites a file.")


@app.default
def run(*, config: Config = None) -> None:
    path = config or DEFAULT_FILE
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write((files("jurat") / "jurat.toml").read_bytes().replace(b"RANDOM", secrets.token_hex(6).encode()))
    except FileExistsError:
        raise BadInput(f"{path} exists already; edit it, or name another file with --config") from None
    print(f"Wrote {path}. Put your criteria and your model in it, then start `jurat run`.", file=sys.stderr)
