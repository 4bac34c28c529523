"""The checks, in the order that they run.

Each needs a case in tests/doctor/test_checks.py that breaks its subject.
"""

from __future__ import annotations

from . import blocks, cost, events, machine, sampling
from .job import Check

CHECKS = [
    Check("pytorch", machine.check_pytorch, is_essential=True),
    Check("recorder", machine.check_recorder, needs_new_process=True, is_essential=True),
    Check("totals", events.check_totals),
    Check("stacks", events.check_stacks),
    Check("shapes", blocks.check_shapes),
    Check("holders", blocks.check_holders),
    Check("sampling", sampling.check_sampling, needs_gpu=True),
    Check("graph_capture", sampling.check_graph_capture, needs_gpu=True),
    Check("oom", events.check_oom, needs_gpu=True),
    Check("cost", cost.check_cost, needs_new_process=True),
]
