# Dask: a local cluster, or the scheduler at executor.address.
backend: dask
address: null
