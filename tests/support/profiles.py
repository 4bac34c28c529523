"""Trace events as torch.profiler exports them."""

CPU, CUDA, HIP = 0, 1, 6
BASE_TIME_NS = 1_751_410_836_000_000_000


def call(name, start, end, category="cpu_op", thread=1):
    place = {"pid": 1, "tid": thread, "ts": start, "dur": end - start}
    return {"ph": "X", "cat": category, "name": name, **place, "args": {"Input Dims": [[2], []]}}


def memory(time, size, address=None, totals=None, device=(CUDA, 0), thread=1, name="[memory]"):
    """`totals` are the allocated and reserved bytes afterwards."""
    arguments = {"Bytes": size, "Device Type": device[0], "Device Id": device[1]}
    if address is not None:
        arguments["Addr"] = address
    if totals is not None:
        arguments["Total Allocated"], arguments["Total Reserved"] = totals
    place = {"pid": 1, "tid": thread, "ts": time}
    return {"ph": "i", "cat": "cpu_instant_event", "name": name, **place, "args": arguments}


def trace(events, **more):
    return {"schemaVersion": 1, "traceEvents": events, "baseTimeNanoseconds": BASE_TIME_NS, **more}
