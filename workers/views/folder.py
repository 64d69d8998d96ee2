"""The folder that holds the views of one set of topics on one cluster."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def views_folder(root: Path, prefix: str, cluster_id: str, topic_ids: Iterable[str]) -> Iterator[Path]:
    """Gives `root/<prefix>@<cluster>@<topics>`, and deletes the folders that it replaces, which no erasure reaches.

    Those are 0.1.0's `root/<prefix>`, and this cluster's from before a topic was recreated. Two clusters can have one
    id, so each process holds a lock on its folder, and a folder that is held is never deleted.
    """
    family = f"{prefix}@{_short_hash([cluster_id])}@"
    folder = root / (family + _short_hash(topic_ids))
    root.mkdir(parents=True, exist_ok=True, mode=0o700)
    folder.mkdir(exist_ok=True, mode=0o700)
    with _locked(folder, fcntl.LOCK_SH):
        for other in {root / prefix, *root.glob(f"{family}*")} - {folder}:
            with suppress(BlockingIOError, FileNotFoundError), _locked(other, fcntl.LOCK_EX | fcntl.LOCK_NB):
                shutil.rmtree(other)
        yield folder


def _short_hash(parts: Iterable[str]) -> str:
    return hashlib.blake2b(",".join(parts).encode(), digest_size=6).hexdigest()


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)
