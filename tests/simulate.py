"""Simulated annotators with known truth, shared with the benchmarks.

::

    crowd = simulate(n_tasks=200, n_annotators=6, n_classes=3, votes_per_task=3, seed=0)
    crowd.votes, crowd.truth, crowd.error(method.aggregate(crowd.votes))
"""

from benchmarks.common.simulate import simulate, write_votes

__all__ = ["simulate", "write_votes"]
