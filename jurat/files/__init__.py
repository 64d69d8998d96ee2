"""The one place that reads and writes users' files: JSON Lines, JSON, CSV or a workbook, gzipped or not."""

from jurat.files.explanations import read_explanations as read_explanations
from jurat.files.formats import read_rows as read_rows
from jurat.files.layout import Layout as Layout
from jurat.files.records import layout_of as layout_of
from jurat.files.records import read_records as read_records
from jurat.files.records import record_reader as record_reader
from jurat.files.row import Row as Row
from jurat.files.writers import write_csv as write_csv
from jurat.files.writers import write_rows as write_rows
