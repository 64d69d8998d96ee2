"""Random choices that every process makes alike, every time."""

import hashlib


def hash_share(purpose: str, key: str) -> float:
    """A number from 0 up to 1 that looks random, is always the same for a key, and is unrelated between purposes."""
    digest = hashlib.blake2b(f"{purpose}\n{key}".encode(errors="replace"), digest_size=6).digest()
    return int.from_bytes(digest) / 2**48
