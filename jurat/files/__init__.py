"""The one place that reads and writes users' files: JSON Lines, JSON or CSV, gzipped or not."""

from jurat.files.explanations import read_explanations
from jurat.files.layout import Layout, add_column_option
from jurat.files.records import layout_of, read_records, record_reader
from jurat.files.row import Block, Row
from jurat.files.rows import read_rows, try_blocks, try_rows
from jurat.files.writers import write_csv, write_jsonl, write_rows

__all__ = [
    "Block",
    "Layout",
    "Row",
    "add_column_option",
    "layout_of",
    "read_explanations",
    "read_records",
    "read_rows",
    "record_reader",
    "try_blocks",
    "try_rows",
    "write_csv",
    "write_jsonl",
    "write_rows",
]
