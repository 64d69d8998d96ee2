"""Which column of a file holds which field."""

from collections.abc import Mapping, Sequence

from jurat.files.headers import ANSWERED, SHOWN
from schemas.aliases import PART_OF
from schemas.errors import BadInput
from schemas.names import plain


class Layout:
    """The fields that a reader wants, each with its aliases, and the user's own choice of `columns`.

    The user's choice goes before the field's own name, and that before an alias.
    """

    def __init__(
        self,
        fields: Mapping[str, Sequence[str]],
        required: Sequence[str] = (),
        columns: Mapping[str, str] | None = None,
    ) -> None:
        self.fields, self.required, self.columns = fields, tuple(required), dict(columns or {})
        for field in self.columns:
            if field not in fields and not PART_OF.fullmatch(field):
                raise BadInput(f"--column {field}=…: no such field; choose from {', '.join(fields)}")
        self._aliases = {field: {plain(alias) for alias in aliases} for field, aliases in fields.items()}
        self.read_from: dict[str, str] = {}
        """For each field that `names` has found, its header as the file first spells it."""

    def candidates(self, headers: Sequence[str]) -> dict[str, list[str]]:
        """For each field that the headers hold, those with the best claim to it."""
        found = {}
        for field, chosen in self.columns.items():
            found[field] = [h for h in headers if h == chosen] or [h for h in headers if plain(h) == plain(chosen)]
        taken = {header for claims in found.values() for header in claims}
        free = [(header, plain(bare(header))) for header in headers if header not in taken]
        for field, aliases in self._aliases.items():
            if field not in self.columns:
                own = [header for header, name in free if name == plain(field)]
                found[field] = own or [header for header, name in free if name in aliases]
        return {field: claims for field, claims in found.items() if claims}

    def names(self, headers: Sequence[str]) -> list[str]:
        """The headers, with those that hold a field renamed to it."""
        renamed = {}
        for field, claims in self.candidates(headers).items():
            if len(claims) > 1:
                raise BadInput(f"{quoted(claims)} could each be {field}; choose one with --column {field}=HEADER")
            renamed[claims[0]] = field
            self.read_from.setdefault(field, claims[0])
        # A column named like a field that the user took from elsewhere must not overwrite it.
        return [renamed.get(header, f"{header} (other)" if header in self.fields else header) for header in headers]

    def missing(self, headers: Sequence[str]) -> list[str]:
        """Never a key of the context or the metadata, whose option may be meant for the command's other file."""
        found = self.candidates(headers)
        return [field for field in (*self.required, *self.columns) if field not in found and field in self.fields]

    def no_column(self, field: str, headers: Sequence[str], option: str = "--column") -> str:
        wanted = f"{self.columns[field]!r} (for {field})" if field in self.columns else field
        found = quoted([self.read_from.get(header, header) for header in headers if header]) or "none"
        return f"no column {wanted}; found {found}. Name yours with {option} {field}=HEADER"


def bare(header: str) -> str:
    """Without a crowd platform's prefix."""
    return header[prefix.end() :] if (prefix := SHOWN.match(header) or ANSWERED.match(header)) else header


def quoted(headers: Sequence[str]) -> str:
    return ", ".join(repr(header[:40]) for header in headers[:20]) + (", …" if len(headers) > 20 else "")
