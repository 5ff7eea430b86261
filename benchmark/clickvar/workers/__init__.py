"""What talks to containers: on this host's threads, or on a Dask cluster."""
