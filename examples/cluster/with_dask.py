"""Splits the job over Dask workers: python with_dask.py [SCHEDULER]

Without a scheduler's address it starts two workers on this machine. Remote workers must be able to import `job`.
"""

import sys

from distributed import Client, LocalCluster
from job import BANDS, compute_band, report


def run(cluster):
    with Client(cluster) as client:
        report(client.gather(client.map(compute_band, range(BANDS))), len(client.nthreads()))


if __name__ == "__main__":
    if sys.argv[1:]:
        run(sys.argv[1])
    else:
        # A kernel uses every CPU by itself, so a worker needs one thread.
        with LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as local:
            run(local)
