"""Rows that only a cluster's workers read, for more data than one machine holds."""
