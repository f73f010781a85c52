"""The one ranking path: a query gets candidates, which are filtered, scored and explained."""
