"""Linking and loading on Apache Spark."""

from kglink.extras import needs_extra

with needs_extra("spark"):
    from kglink.integrations.spark.linking import link_column
    from kglink.integrations.spark.loading import on_executors

__all__ = ["link_column", "on_executors"]
