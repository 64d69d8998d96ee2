"""A synthesised case borrows an item's context. Its id says whose, so that erasing the item erases the case."""

from schemas.labels import id_digest


def case_family(seed_id: str) -> str:
    """How the ids of the cases that were written from an item begin, before a hyphen and a hash of their own."""
    return f"case-{id_digest(seed_id).hex()[:16]}"
