"""Published data sets, whose files make sense only together. Each numbers its own items."""

from taglore.readers.sets import arff, stack_exchange, tabular
from taglore.readers.sets.folder import Folder

# Each pair is a function that recognises a folder, and the function that reads it.
SETS = (
    (tabular.is_movielens, tabular.read_movielens),
    (tabular.is_hetrec, tabular.read_hetrec),
    (tabular.is_citeulike, tabular.read_citeulike),
    (tabular.is_goodbooks, tabular.read_goodbooks),
    (stack_exchange.recognises, stack_exchange.read_parts),
    (arff.recognises, arff.read_parts),
)

__all__ = ["SETS", "Folder"]
