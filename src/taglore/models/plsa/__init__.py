"""Hybrid PLSA (Wetzker, Umbrath and Said, A Hybrid Approach to Item Recommendation)."""
