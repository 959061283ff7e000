"""Work in other processes and on Dask clusters."""
