"""The child process that fetches a model and converts it: `python -m jurat.embedded.download NAME TARGET`."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from huggingface_hub import constants, snapshot_download

# The base of the network errors that it lets through: httpx's in its first major version, httpx2's in its second.
from huggingface_hub.errors import HTTPError  # type: ignore[attr-defined]
from huggingface_hub.utils.tqdm import disable_progress_bars

from jurat.embedded.convert import convert
from schemas.errors import BadInput

FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja", "*.safetensors"]


def download(name: str) -> Path:
    """The model's folder in the Hugging Face cache, where a download that was cut short is resumed."""
    # With no network, this fails and the next call settles for what is in that cache.
    with suppress(OSError, HTTPError), disable_progress_bars():
        planned = snapshot_download(name, allow_patterns=FILES, dry_run=True)
        if size := sum(file.file_size for file in planned if file.will_download):
            _say(f"Downloading {name} from huggingface.co, once: {size / 1e9:.1f} GB into {constants.HF_HUB_CACHE}")
    return Path(snapshot_download(name, allow_patterns=FILES))


def main(name: str, target: Path) -> int:
    failure = os.EX_UNAVAILABLE
    try:
        snapshot = download(name)
        failure = 1
        _say(f"Converting {name} for llama.cpp, once")
        convert(snapshot, target)
        with target.open("rb") as written:
            os.fsync(written)
    except (BadInput, OSError, HTTPError) as error:
        _say(f"{name}: {error}")
        return failure
    return 0


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))
