"""Writing and reading a backup file."""

import gzip
import zlib
from collections import Counter
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, cast

from pydantic import BaseModel, ValidationError

from schemas.backup import BackupEnd, BackupHeader, SavedRecord
from schemas.errors import BadInput, Unavailable, describe
from schemas.topics import PERMANENT, Entry, Topic
from workers.archive.rewrite import each_once
from workers.stream.kafka import Kafka

Backup = dict[Topic, list[SavedRecord]]


def _packed(file: IO[bytes], path: Path, mode: str) -> AbstractContextManager[IO[bytes]]:
    if path.suffix.lower() == ".gz":
        return cast(IO[bytes], gzip.GzipFile(path.name, mode, compresslevel=3, fileobj=file))
    return nullcontext(file)


def _line(model: BaseModel) -> bytes:
    return model.model_dump_json(exclude_none=True).encode() + b"\n"


def _saved(topic: Topic, entry: Entry, value: bytes) -> SavedRecord:
    try:
        return SavedRecord(topic=topic, timestamp=max(0, entry.timestamp), key=entry.key, value=value.decode())
    except UnicodeDecodeError:
        return SavedRecord(topic=topic, timestamp=max(0, entry.timestamp), key=entry.key, value_base64=value)


def _is_backup(path: Path) -> bool:
    try:
        with path.open("rb") as file, _packed(file, path, "rb") as content:
            return b'"jurat-backup"' in content.readline(4096)
    except (OSError, EOFError, zlib.error):
        return False


async def save(kafka: Kafka, path: Path) -> Counter[Topic]:
    """The permanent topics as they are at this moment. The file takes its name only once it is whole."""
    if (path.exists() and not path.is_file()) or not path.absolute().parent.is_dir():
        raise BadInput(f"{path}: name a file in a folder that exists")
    if path.exists() and path.stat().st_size and not _is_backup(path):
        raise BadInput(f"{path} exists and is not a backup, so it is not overwritten")
    path, counts = path.resolve(), Counter[Topic]()
    partitions = {topic: kafka.partitions[topic][0] for topic in sorted(PERMANENT)}
    bounds = await kafka.bounds(list(partitions.values()))
    with TemporaryDirectory(prefix=".jurat-", dir=path.parent) as scratch:
        partial = Path(scratch, path.name)
        # It holds viewers' contexts and the hashes of tokens.
        partial.touch(mode=0o600)
        with partial.open("wb") as file, _packed(file, path, "wb") as out:
            out.write(_line(BackupHeader(format="jurat-backup", prefix=kafka.settings.prefix)))
            for topic, partition in partitions.items():
                async for entry in each_once(kafka, topic, bounds[partition]):
                    if entry.value:
                        out.write(_line(_saved(topic, entry, entry.value)))
                        counts[topic] += 1
            out.write(_line(BackupEnd(records=counts.total())))
        now = await kafka.bounds(list(partitions.values()))
        if any(now[each][0] != bounds[each][0] for each in bounds):
            raise Unavailable("an id was erased while the backup was being made; make it again")
        partial.replace(path)
    return counts


def load(path: Path) -> Backup:
    """The whole file, so that a damaged one restores nothing."""
    try:
        with path.open("rb") as file, _packed(file, path, "rb") as content:
            lines = [(number, line) for number, line in enumerate(content, 1) if line.strip()]
    except (OSError, EOFError, zlib.error) as error:
        raise BadInput(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    try:
        BackupHeader.model_validate_json(lines[0][1] if lines else b"")
    except ValidationError as error:
        raise BadInput(f"{path}, line 1: not a backup that this version of Jurat reads: {describe(error)}") from None
    try:
        expected = BackupEnd.model_validate_json(lines[-1][1]).records
    except ValidationError:
        raise BadInput(f"{path}, line {lines[-1][0]}: the backup was cut short") from None
    if expected != len(lines) - 2:
        raise BadInput(f"{path}: the backup has {len(lines) - 2:,} records, and its last line says {expected:,}")
    backup: Backup = {topic: [] for topic in PERMANENT}
    for number, line in lines[1:-1]:
        try:
            record = SavedRecord.model_validate_json(line)
        except ValidationError as error:
            raise BadInput(f"{path}, line {number}: {describe(error)}") from None
        if record.topic not in backup:
            raise BadInput(f"{path}, line {number}: {record.topic} is not a topic that is backed up")
        backup[record.topic].append(record)
    return backup
