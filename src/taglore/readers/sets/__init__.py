"""Published data sets, whose files make sense only together. Each numbers its own items."""

from taglore.readers.sets import arff, movielens, stack_exchange, tabular
from taglore.readers.sets.folder import Folder

# Each pair is a function that recognises a folder, and the function that reads it.
SETS = (
    (movielens.is_usual, movielens.read_usual),
    (movielens.is_100k, movielens.read_100k),
    (movielens.is_genome, movielens.read_genome),
    (tabular.is_hetrec, tabular.read_hetrec),
    (tabular.is_citeulike, tabular.read_citeulike),
    (tabular.is_goodbooks, tabular.read_goodbooks),
    (stack_exchange.recognises, stack_exchange.read_parts),
    (arff.recognises, arff.read_parts),
)

__all__ = ["SETS", "Folder"]
