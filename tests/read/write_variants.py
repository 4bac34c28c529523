"""write_variants.py FIXTURES OUTPUT: pickle some snapshots again, as OUTPUT/NAME/WRITER.pickle."""

import json
import pickle
import sys
from pathlib import Path

from pickles import BASE, FRAMES, MIB, WRITERS, block, event, segment

FIXTURES = ["cuda_graph", "late_start", "oom_fragmentation", "working_set"]
# Python writes a container of over 1,000 items in several batches.
LENGTHS = [0, 1, 2, 998, 999, 1000, 1001, 2001]


def every_key():
    """Small enough to damage at every byte. test-fields.c knows these values."""
    fx_keys = ["fx_node_op", "fx_node_name", "fx_node_target", "fx_original_trace"]
    fx_frame = {"name": "n\udc80", "filename": "??", "line": 2**64 - 1, **{k: k for k in fx_keys}}
    rich = event("alloc", BASE, 400, stream=2**63 + 5, time_us=1000, pool_id=(0, 7))
    rich |= {"compile_context": "0/0", "user_metadata": "mine", "internal_metadata": "theirs"}
    rich |= {"category": "GRADIENT", "forward_frames": ["one\n", "two", "three"]}
    rich["frames"] = [fx_frame, *FRAMES]
    trace = [
        event("segment_alloc", BASE, 2 * MIB, time_us=990, compile_context="N/A", frames=[]),
        rich,
        event("annotate", BASE, 0, time_us=1010, user_metadata="note", frames=FRAMES[:1]),
        {"action": "oom", "device_free": 77, "size": 2**40, "time_us": 1020},
        event("teleport", BASE, 1, time_us=1030),
        event("alloc", BASE + 512, 9, time_us=1040, pool_id=(0, 7)),
        event("free", BASE + 512, 9, time_us=1050, pool_id=(0, 7)),
    ]
    history = [{"addr": BASE + MIB, "real_size": 333, "frames": FRAMES[1:]}]
    blocks = [
        block(BASE, 512, 400, frames=rich["frames"]),
        block(BASE + 512, MIB - 512, 9, "inactive"),
        {"size": MIB, "state": "active_pending_free", "history": history},
    ]
    return {
        "segments": [segment(BASE, blocks, stream=3, segment_pool_id=(0, 7), segment_type="small")],
        "device_traces": [trace, []],
        "allocator_settings": {
            "max_split_size": 64 * MIB,
            "garbage_collection_threshold": 0.5,
            "expandable_segments": True,
            "roundup_power2_divisions": {"1": 0, "4": 8},
        },
        "external_annotations": [
            {"name": "step", "stage": "START", "device": 0, "time_us": 1000},
            {"name": "step", "stage": "END", "device": 0, "time_us": 1020},
        ],
        "host_traces": [event("alloc", 4096, 64)],
    }


def batch_edges():
    """Stacks and events of awkward lengths, whose references include the byte for APPENDS."""
    frames = [{"name": "f", "filename": "deep.py", "line": line} for line in range(max(LENGTHS))]
    stacks = [frames[:length] for length in LENGTHS]
    stacks += [frames[first : first + 3] for first in range(300)]
    trace = [event("snapshot", 0, 0, frames=[*stack]) for stack in stacks * 3]
    for length in LENGTHS:
        padding = dict.fromkeys(range(length - 5), "unknown")
        trace.append(padding | event("snapshot", 0, length))
    return {"device_traces": [trace]}


def main():
    fixtures, output = Path(sys.argv[1]), Path(sys.argv[2])
    snapshots = {"every-key": every_key(), "batch-edges": batch_edges()}
    for name in FIXTURES:
        snapshots[name] = pickle.loads((fixtures / f"{name}.pickle").read_bytes())
    for name, snapshot in snapshots.items():
        (output / name).mkdir(parents=True, exist_ok=True)
        for writer, dumps in WRITERS.items():
            (output / name / f"{writer}.pickle").write_bytes(dumps(snapshot))
        (output / name / "json.pickle").write_text(json.dumps(snapshot))


if __name__ == "__main__":
    main()
