"""The child process that fetches a model and converts it: `python -m jurat.embedded.download NAME TARGET`."""

import os
import sys
from pathlib import Path

from httpx import HTTPError
from huggingface_hub import constants, snapshot_download

from jurat.embedded.convert import convert
from schemas.errors import BadInput

FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja", "*.safetensors"]


def download(name: str) -> Path:
    """The model's folder in the Hugging Face cache, which resumes a download that was cut short."""
    if not constants.HF_HUB_OFFLINE:
        planned = snapshot_download(name, allow_patterns=FILES, dry_run=True)
        if size := sum(file.file_size for file in planned if file.will_download):
            _say(f"Downloading {name} from huggingface.co, once: {size / 1e9:.1f} GB into {constants.HF_HUB_CACHE}")
    return Path(snapshot_download(name, allow_patterns=FILES))


def main(name: str, target: Path) -> int:
    try:
        snapshot = download(name)
        _say(f"Converting {name} for llama.cpp, once")
        convert(snapshot, target)
        with target.open("rb") as written:
            os.fsync(written)
    except (BadInput, OSError, HTTPError) as error:
        _say(f"{name}: {error}")
        return 1
    return 0


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))
