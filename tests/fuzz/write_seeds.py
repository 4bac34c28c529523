"""write_seeds.py OUTPUT: small files for the fuzzers to start from, as OUTPUT/TARGET/NAME."""

import collections
import gzip
import json
import pickle
import runpy
import sys
from pathlib import Path

import recordings as rec
from pickles import BASE, MIB, WRITERS, block, event, segment
from profiles import CPU, call, memory, trace
from remote_seeds import remote_seeds
from wrappers import WRAPPERS, page, tarred, zipped

TESTS = Path(__file__).parent.parent
every_key = runpy.run_path(TESTS / "read" / "write_variants.py")["every_key"]


def leaking_job():
    """Enough steps for the analysis to find a leak, ending in an OOM."""
    forward = [{"name": "forward", "filename": "model.py", "line": 3}]
    update = [{"name": "step", "filename": "/lib/python3/torch/optim/adam.py", "line": 9}]
    events = [event("segment_map", BASE, 64 * MIB, time_us=1)]
    blocks, marks = [], []
    for step in range(6):
        kept, scratch, now = BASE + step * 4 * MIB, BASE + 40 * MIB, 10 * step + 2
        events += [
            event("alloc", kept, 4 * MIB, frames=forward, time_us=now),
            event("alloc", scratch, 900, frames=update, time_us=now + 2),
            event("free_requested", scratch, 900, frames=update, time_us=now + 3),
            event("free_completed", scratch, 900, frames=update, time_us=now + 3),
        ]
        blocks.append(block(kept, 4 * MIB, 4 * MIB, frames=forward))
        for stage, time in (("START", now + 1), ("END", now + 4)):
            marks.append({"name": "Optimizer.step#Adam.step", "stage": stage, "time_us": time})
    events.append({"action": "oom", "size": 50 * MIB, "device_free": MIB, "frames": forward})
    blocks.append(block(BASE + 24 * MIB, 40 * MIB, 0, "inactive"))
    segments = [segment(BASE, blocks, is_expandable=True)]
    return {"segments": segments, "device_traces": [events], "external_annotations": marks}


def exported_job():
    """With the facts that the export of a recording has."""
    snapshot = leaking_job()
    facts = {"module": "layers.3.up", "shape": "[4, 8]", "dtype": "int8", "phase": "backward"}
    for each in snapshot["device_traces"][0][1::4]:
        each["whyoom"] = {**facts, "forward_stack": each["frames"]}
    source = [["model.py", 3, "return up(x)"]]
    return {**snapshot, "whyoom": {"source": source, "inputs": [[2, True, "x", "[4]", "int8"]]}}


def profiled_job():
    events = [
        call("ProfilerStep#1", 1, 90, "user_annotation"),
        call("train.py(4): main", 2, 80.5, "python_function"),
        call("aten::mul", 3, 9),
        call("autograd::engine::evaluate_function: MulBackward0", 20, 30, thread=2),
        memory(25, 512, BASE + 2 * MIB, (4 * MIB + 512, 40 * MIB), thread=2),
        memory(4.25, 2 * MIB, BASE, (4 * MIB, 20 * MIB)),
        memory(40, -2 * MIB, BASE, (2 * MIB + 512, 20 * MIB)),
        memory(50, 30 * MIB, None, (2 * MIB + 512, 20 * MIB), name="[OutOfMemory]"),
        memory(60, 8, device=(CPU, -1)),
        memory(61, -8, device=(CPU, -1)),
    ]
    return trace(events, deviceProperties=[{"id": 0, "totalGlobalMem": 40 * MIB}])


def pickle_seeds():
    seeds = {f"every-key-{name}": dumps(every_key()) for name, dumps in WRITERS.items()}
    seeds["leak"] = pickle.dumps(leaking_job())
    seeds["facts"] = pickle.dumps(exported_job())
    seeds["bare"] = pickle.dumps(every_key()["segments"])
    extras = {"extras": [{1}, frozenset(), b"raw", 2**80, 1j, bytearray(3), Path("a")]}
    seeds["objects"] = pickle.dumps(collections.OrderedDict(every_key() | extras), 5)
    return seeds


def json_seeds():
    values = {
        "every-key": every_key(),
        "leak": leaking_job(),
        "bare": every_key()["segments"],
        "profile": profiled_job(),
        "bare-profile": profiled_job()["traceEvents"],
    }
    seeds = {name: json.dumps(value).encode() for name, value in values.items()}
    seeds["sorted"] = json.dumps(profiled_job(), sort_keys=True, indent=1).encode("utf-8-sig")
    return seeds


def wrapper_seeds():
    data = pickle.dumps(every_key())
    seeds = {name: wrap(data) for name, wrap in WRAPPERS.items()}
    seeds["tar"] = tarred({"notes": b"{}", "snapshot": data}).rstrip(b"\0")
    seeds["members"] = gzip.compress(data[:100], 0) + gzip.compress(data[100:], 0)
    seeds["nested"] = zipped({"a/": b"", "a/b": gzip.compress(page(data), 0)}, 0)
    seeds["utf-16"] = json.dumps(profiled_job()).encode("utf-16")
    return seeds


def tear(parts):
    """As a slow copy of a running job: it has no flags, and its last chunk was not yet in use."""
    header, *chunks, last = parts
    return [header[:12] + bytes(4) + header[16:], *chunks, bytes(8) + last[8:]]


def recording_layouts():
    history = [
        rec.record(rec.SEGMENT_MAP | rec.OLDER, BASE, 40 * MIB),
        rec.record(rec.ALLOC | rec.OLDER, BASE + 39 * MIB, 100, slack=0),
        rec.record(rec.SEGMENT_ALLOC, 2 * BASE, 2 * MIB, queue=2),
    ]
    steps = []
    for step in range(6):
        steps += [
            rec.record(rec.INPUTS, 0, time=10 * step),
            rec.described(rec.ALLOC, BASE + step * 4 * MIB, 4 * MIB, 10 * step),
            rec.record(rec.ALLOC, 2 * BASE, 900, 10 * step + 1, queue=2, slack=125),
            rec.record(rec.FREE_REQUESTED, 2 * BASE, 900, 10 * step + 2),
            rec.record(rec.FREE_COMPLETED, 2 * BASE, 900, 10 * step + 3),
            rec.record(rec.STEP, step + 1),
        ]
    ending = [
        rec.record(rec.CLOCK, 2**32),
        rec.record(rec.RANGE_BEGIN, 0),
        rec.described(rec.TENSOR, BASE, 1),
        rec.described(rec.ANNOTATE, BASE + 4 * MIB),
        rec.record(rec.ALLOC, 4096, 64, device=rec.CPU),
        rec.record(rec.FREE, 4096, 64, device=rec.CPU),
        rec.record(rec.RANGE_END, 0, time=5),
        rec.record(rec.SAMPLE, 8 * MIB, 64 * MIB),
        rec.record(rec.SEGMENT_UNMAP, BASE + 24 * MIB, 2 * MIB),
        rec.record(rec.SEGMENT_FREE, 2 * BASE, 2 * MIB),
        rec.record(rec.OOM, MIB, 50 * MIB, slack=0),
    ]
    layouts = {"leak": rec.chunks(history, steps, ending), "short": rec.chunks([], ending)}
    search = rec.search_symbols(2**32 + 9, [BASE + step * 4 * MIB for step in range(6)], 4 * MIB)
    layouts["held"] = rec.chunks(history, steps, ending, more_symbols=search)
    notebook = [*search, rec.cell_symbol(0, 1), rec.cell_symbol(2**32, 2, n_lines_above=1)]
    notebook.append((rec.PROPERTY, b"cell_variables= model "))
    layouts["cells"] = rec.chunks(history, steps, ending, more_symbols=notebook)
    layouts["torn"] = tear(rec.chunks(history, steps, ending))
    return layouts


def main():
    layouts = recording_layouts()
    targets = {
        "pickle": pickle_seeds(),
        "json": json_seeds(),
        "wrappers": wrapper_seeds(),
        "recording": {name: b"<pad>".join(parts) for name, parts in layouts.items()},
        "remote": remote_seeds(pickle.dumps(leaking_job()), *layouts["held"]),
    }
    for target, seeds in targets.items():
        folder = Path(sys.argv[1]) / target
        folder.mkdir(parents=True, exist_ok=True)
        for name, data in seeds.items():
            (folder / name).write_bytes(data)


if __name__ == "__main__":
    main()
