"""Finds what is wrong in the store, and mends what can be mended."""

from collections.abc import Iterator

from mosaic.errors import StoreError
from mosaic.memory.store.store import Store


def faults(store: Store, *, repair: bool) -> Iterator[tuple[bool, str]]:
    """Each fault, and whether it is now mended. One person's does not hide the next one's."""
    for person in store.people():
        try:
            with store.open(person) as theirs:  # this also ends an erasure that was cut short
                fault = theirs.fault()
                if fault == "index" and repair:
                    theirs.update_index()
        except StoreError as error:
            yield False, f"Person {person} cannot be read. {error}"
            continue
        if fault == "record":
            yield False, f"people/{person}.db is damaged. Put back a backup of that file."
        elif fault and repair:
            yield True, f"The search index of person {person} is rebuilt."
        elif fault:
            yield False, f"The search index of person {person} needs rebuilding: add --repair."
