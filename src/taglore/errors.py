"""The errors that taglore raises. Each message is one line that names the cause."""


class TagloreError(Exception):
    """A mistake in the data, a name, a file or a setting, as opposed to a bug."""


class DataError(TagloreError, ValueError):
    """The data is missing, empty or not in a shape that can be read."""


class NoRowsError(DataError):
    """The data is well formed, but has no rows."""


class UnknownNameError(TagloreError, LookupError):
    """An item, tag or user that the data does not have."""


class ModelFileError(TagloreError):
    """A model file that cannot be read or written."""


class JournalError(TagloreError):
    """A journal that cannot be read or written."""


class UnsupportedJobError(TagloreError):
    """A question that this data or model cannot answer."""


class SettingError(TagloreError, ValueError):
    """An argument has an invalid value."""


class ResourceError(TagloreError):
    """A run that needs more memory than there is, or a cluster that cannot do it."""


class NotFittedError(TagloreError, AttributeError, ValueError):
    """A model was used before `fit`."""


def missing_extra(wanted: str, extra: str) -> SettingError:
    return SettingError(f'{wanted} needs an extra: pip install "taglore[{extra}]"')


class DataWarning(UserWarning):
    """Part of the data was left out, or there is too little of it."""
