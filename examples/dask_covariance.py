"""A covariance of more data than any one device may hold, on a cluster of Dask workers.

pip install ".[dask]"
python examples/dask_covariance.py --workers 2 --rows 400000 --memory-limit 64MiB
"""

import argparse

import dask.array as da
import numpy as np
from dask.distributed import Client

import portable_tensor as pt
from portable_tensor.dask import assign_devices

COLUMNS, ROWS_PER_CHUNK = 64, 10_000


def covariance_of(x: da.Array) -> da.Array:
    """In the dtype of `x`. `da.cov` works too, but always in float64."""
    centred = x - x.mean(axis=0)
    return centred.T @ centred / (len(x) - 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--rows", type=int, default=400_000)
    parser.add_argument("--memory-limit", default="64MiB", help="for each worker's device")
    options = parser.parse_args()

    with Client(n_workers=options.workers, threads_per_worker=1, dashboard_address=None) as client:
        assign_devices(client, memory_limit=options.memory_limit)
        for address, name in client.run(lambda: pt.device().name).items():
            print(f"{address} computes on {name}")

        shape, chunks = (options.rows, COLUMNS), (ROWS_PER_CHUNK, COLUMNS)
        on_hosts = da.random.default_rng(0).random(shape, np.float32, chunks=chunks).cumsum(axis=1)
        on_devices = on_hosts.map_blocks(pt.asarray)  # each worker uploads its own chunks
        covariance = covariance_of(on_devices).compute().numpy()
        expected = da.cov(on_hosts, rowvar=False).compute()

    np.testing.assert_allclose(covariance, expected, rtol=1e-3)
    print(f"The covariance of {on_hosts.nbytes / 2**20:.0f} MiB agrees with NumPy's.")


if __name__ == "__main__":
    main()
