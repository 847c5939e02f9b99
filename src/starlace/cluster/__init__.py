"""The engines spread over Dask workers."""
