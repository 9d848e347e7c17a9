"""The exact cost of moving one neighbourhood's mass onto another's."""

import os

import numpy as np
from scipy.optimize import linear_sum_assignment

# Otherwise POT imports torch, which takes each process seconds.
os.environ.setdefault("POT_BACKEND_DISABLE_PYTORCH", "1")
from ot.lp.emd_wrap import emd_c, emd_c_sparse

ARCS_PER_POINT = 6
ITERATIONS = 10**9


def wasserstein(first: np.ndarray, second: np.ndarray, rows: np.ndarray, row_of: np.ndarray) -> float:
    """W1 between the uniform measures on two sets of nodes. `rows[row_of[x], y]` is the distance from x to y.

    Under a metric, mass that both measures have on a node need not move, so it is cancelled first.
    """
    surplus = np.zeros(rows.shape[1])  # whole numbers, so that the solver meets no rounding
    surplus[first] = len(second)
    surplus[second] -= len(first)
    givers, takers = first[surplus[first] > 0], second[surplus[second] < 0]
    if not len(givers):
        return 0
    costs = rows.take(row_of[givers, None] * rows.shape[1] + takers)
    if len(first) == len(second):  # equal masses make it an assignment problem
        return float(costs[linear_sum_assignment(costs)].sum() / len(first))
    return transport_cost(surplus[givers], -surplus[takers], costs) / (len(first) * len(second))


def transport_cost(supply: np.ndarray, demand: np.ndarray, costs: np.ndarray) -> float:
    """By POT's network simplex, on the few arcs that a rough Sinkhorn plan favours.

    The rough plan only saves time. Arcs are added until the dual solution proves that no other could lower the cost.
    """
    arcs = ARCS_PER_POINT * sum(costs.shape)
    reduced = costs - costs.mean(1)[:, None]
    reduced -= reduced.mean(0)
    blur = np.sqrt(np.vdot(reduced, reduced) / reduced.size) / 4
    if 2 * arcs > costs.size or blur < 1e-9 * costs[0, 0]:
        return float(emd_c(supply, demand, costs, ITERATIONS, 1)[1])
    plan = np.exp((reduced * (-1 / blur)).astype(np.float32).clip(-20, 20))
    giving, taking = supply.astype(np.float32), demand.astype(np.float32)
    across = taking
    for _ in range(10):
        down = giving / plan.dot(across)
        across = taking / down.dot(plan)
    plan *= down[:, None] * across
    allowed = plan >= np.partition(plan.ravel(), -arcs)[-arcs]
    # The north-west corner plan is always feasible.
    given, taken = supply.cumsum(), demand.cumsum()
    marks = np.concatenate([given, taken])
    allowed[given.searchsorted(marks), taken.searchsorted(marks)] = True
    # A constant added to a row or a column changes no plan's rank, and these put the simplex near its end.
    reduced -= blur * np.log(down, dtype=float)[:, None]
    reduced -= blur * np.log(across, dtype=float)
    reduced -= reduced.min()
    while True:
        chosen = np.flatnonzero(allowed)
        ends = np.divmod(chosen.view(np.uint64), np.uint64(len(demand)))
        sources, targets, flows, _, up, over, _ = emd_c_sparse(supply, demand, *ends, reduced.take(chosen), ITERATIONS)
        cheaper = (reduced - over < (up - 1e-10 * blur)[:, None]) > allowed
        if not cheaper.any():
            return float(costs[sources, targets] @ flows)
        allowed |= cheaper


def edge_curvatures(
    edges: np.ndarray, starts: np.ndarray, nodes: np.ndarray, rows: np.ndarray, row_of: np.ndarray
) -> np.ndarray:
    """1 - W1 / distance for each edge. The neighbourhood of x is `nodes[starts[x]:starts[x + 1]]`."""
    starts, nodes, rows, row_of = map(np.asarray, (starts, nodes, rows, row_of))  # a memory map is slow to index
    moved = [
        wasserstein(nodes[starts[one] : starts[one + 1]], nodes[starts[other] : starts[other + 1]], rows, row_of)
        for one, other in edges.tolist()
    ]
    return np.asarray(1 - np.array(moved) / rows[row_of[edges[:, 0]], edges[:, 1]])
