"""The users and items that someone asks to be forgotten."""

from taglore import _checks
from taglore.answers.batches import Names, as_name, one_or_many
from taglore.answers.catalog import Catalog
from taglore.answers.ranking import is_strict
from taglore.data.revising import knows
from taglore.errors import SettingError


def to_forget(
    catalog: Catalog, users: Names | None, items: Names | None, on_unknown: str
) -> dict[str, list[str]]:
    """Their names by column. A slip of the pen must not pass for a deletion."""
    if users is None and items is None:
        raise SettingError("Give the users or the items to forget.")
    required, names = is_strict(on_unknown), {}
    for column, given, look_up in (
        ("user", users, catalog.user_code),
        ("item", items, catalog.item_code),
    ):
        values = [] if given is None else one_or_many(given).values
        # `as_name` would mend such text, which could then be another's id.
        names[column] = [
            as_name(_checks.unicode("An id", v) if isinstance(v, str) else v) for v in values
        ]
        for name in names[column]:
            if required and not knows(catalog.data, column, name):
                look_up(name, required=True)  # which lists the nearest
    return names
