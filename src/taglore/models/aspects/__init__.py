"""The workings of hybrid PLSA."""
