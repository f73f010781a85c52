"""What a file may not exceed. Each is far above real use, and is stated in docs/files.md."""

from taglore.errors import DataError

LONGEST_FIELD = 2**24  # bytes
DEEPEST_NESTING = 100  # of JSON values, XML elements, bookmark folders and BibTeX braces
DEEPEST_PACKING = 4  # archives within archives
MOST_SHEET_CELLS = 10**8

_FREE_BYTES = 2**29
_MOST_GROWTH = 100


def too_long(where: str) -> DataError:
    return DataError(f"{where}: a field is longer than the limit of {LONGEST_FIELD >> 20} MiB.")


def too_deep(where: str) -> DataError:
    return DataError(f"{where} is nested deeper than the limit of {DEEPEST_NESTING} levels.")


class Allowance:
    """The bytes that a file, with everything inside it, may unpack to."""

    def __init__(self, name: str, packed_size: int) -> None:
        self._name, self._spent = name, 0
        self._total = max(_FREE_BYTES, _MOST_GROWTH * packed_size)

    def spend(self, n_bytes: float) -> None:
        self._spent += int(n_bytes)
        if self._spent > self._total:
            raise DataError(
                f"{self._name} unpacks to more than the limit, which is {_FREE_BYTES >> 20} MiB or "
                f"{_MOST_GROWTH} times its size. If you trust it, unpack it or save it as CSV."
            )
