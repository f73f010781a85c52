"""taglore turns "who tagged what" into answers.

lore = taglore.fit(taglore.read("tags.csv"))
lore.similar("some item")
"""

import importlib
from typing import TYPE_CHECKING, Any

from taglore._version import __version__
from taglore.errors import (
    DataError,
    DataWarning,
    JournalError,
    ModelFileError,
    NotFittedError,
    ResourceError,
    SettingError,
    TagloreError,
    UnknownNameError,
    UnsupportedJobError,
)

if TYPE_CHECKING:
    from taglore import models, synthetic
    from taglore.comparison import evaluate
    from taglore.data.demo import demo_data
    from taglore.data.folksonomy import Folksonomy
    from taglore.inspection import inspect
    from taglore.lore import Lore, fit, load
    from taglore.readers.sources import read
    from taglore.scanning.scan import scan

__all__ = [
    "DataError",
    "DataWarning",
    "Folksonomy",
    "JournalError",
    "Lore",
    "ModelFileError",
    "NotFittedError",
    "ResourceError",
    "SettingError",
    "TagloreError",
    "UnknownNameError",
    "UnsupportedJobError",
    "__version__",
    "demo_data",
    "evaluate",
    "fit",
    "inspect",
    "load",
    "models",
    "read",
    "scan",
    "synthetic",
]

# These load on first use, so that `import taglore` and `taglore --help` need no heavy library.
_HOMES = {
    "Folksonomy": "data.folksonomy",
    "Lore": "lore",
    "demo_data": "data.demo",
    "evaluate": "comparison",
    "fit": "lore",
    "inspect": "inspection",
    "load": "lore",
    "read": "readers.sources",
    "scan": "scanning.scan",
}


def __getattr__(name: str) -> Any:
    if name in ("models", "synthetic"):
        return importlib.import_module(f"taglore.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"taglore.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'taglore' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
