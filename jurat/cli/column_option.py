"""The option that says which column of a file holds which field."""

import argparse


class _AddColumn(argparse.Action):
    def __call__(
        self, parser: argparse.ArgumentParser, args: argparse.Namespace, value: object, option: str | None = None
    ) -> None:
        field, _, header = (part.strip() for part in str(value).partition("="))
        if not field or not header:
            parser.error(f"{option} takes FIELD=HEADER, such as id=SKU")
        # In `context.Genre`, the key keeps its letter case.
        name, dot, key = field.partition(".")
        setattr(args, self.dest, {**getattr(args, self.dest), name.lower() + dot + key: header})


def add_column_option(
    parser: argparse.ArgumentParser, flag: str = "--column", dest: str = "columns", of: str = ""
) -> None:
    """`--column FIELD=HEADER`, repeatable, gathered in `args.columns`."""
    parser.add_argument(
        flag, dest=dest, action=_AddColumn, default={}, metavar="FIELD=HEADER", help=f"read FIELD from this column{of}"
    )
