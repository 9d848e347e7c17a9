import json
import sys
from importlib.metadata import version
from pathlib import Path

import networkx as nx
from GraphRicciCurvature.OllivierRicci import OllivierRicci

from benchmarks.harness import timed

workload, graph = json.loads(Path(sys.argv[1]).read_text()), nx.Graph()
graph.add_nodes_from(range(workload["nodes"]))
graph.add_weighted_edges_from(workload["edges"])
# No idleness, and a base of 1, which makes the measures uniform.
solver = OllivierRicci(graph, alpha=0, base=1, exp_power=0, method="OTD", proc=workload["cores"])
seconds, found = timed(solver.compute_ricci_curvature_edges, repeats=1)
curvatures = [found.get((one, other), found.get((other, one))) for one, other, _ in workload["edges"]]
peer = f"GraphRicciCurvature {version('GraphRicciCurvature')}"
Path(sys.argv[2]).write_text(json.dumps({"seconds": seconds, "curvatures": curvatures, "peer": peer}))
