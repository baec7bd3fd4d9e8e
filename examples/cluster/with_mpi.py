"""Splits the job over MPI ranks: mpiexec -n 4 python with_mpi.py

Each rank starts a thread for each CPU that it may use, so bind ranks to cores, or set CRULLER_THREADS.
"""

from job import BANDS, compute_band, report
from mpi4py import MPI

world = MPI.COMM_WORLD
shares = world.gather({index: compute_band(index) for index in range(world.rank, BANDS, world.size)})
if world.rank == 0:
    report([shares[index % world.size][index] for index in range(BANDS)], world.size)
