"""Published data sets, whose files make sense only together. Each numbers its own items."""

from taglore.readers.sets import arff, citeulike, goodbooks, hetrec, movielens, stack_exchange
from taglore.readers.sets.folder import Folder

SETS = (movielens, hetrec, citeulike, goodbooks, stack_exchange, arff)

__all__ = ["SETS", "Folder"]
