"""The bundled example, about invented films, and the parts of `jurat demo` that show it."""

from pathlib import Path

CONFIG = Path(__file__).with_name("jurat.toml")
EXPLANATIONS = Path(__file__).with_name("explanations.jsonl")
