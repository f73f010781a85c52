"""Generated data with known parameters, and metrics of how well a model recovers them."""

from taglore.synthetic.bookmarking import Bookmarks, bookmarks, deviation
from taglore.synthetic.purchasing import Purchases, contaminated, hit_rate, ndcg, purchases

__all__ = [
    "Bookmarks",
    "Purchases",
    "bookmarks",
    "contaminated",
    "deviation",
    "hit_rate",
    "ndcg",
    "purchases",
]
