"""Uses each feature of PyTorch's CUDA allocator that is named as an argument.

Prints, as JSON, what PyTorch then says about each.
"""

import json
import sys

import torch
from training import Trainer, run_out_of_memory

MIB = 1 << 20


def allocate(mib, device="cuda"):
    return torch.empty(mib * MIB, dtype=torch.uint8, device=device)


def block_states():
    segments = torch.cuda.memory_snapshot()
    return sorted({block["state"] for segment in segments for block in segment["blocks"]})


def training():
    trainer = Trainer("cuda:1")
    trainer.train(2)
    with torch.autocast("cuda", torch.bfloat16):
        trainer.step()
    return {
        "parameters": sum(parameter.nbytes for parameter in trainer.model.parameters()),
        "allocated": [torch.cuda.memory_allocated(device) for device in range(2)],
    }


def outside_pytorch():
    kept = allocate(40)
    free, total = torch.cuda.mem_get_info(kept.device)
    return {"total": total, "outside": total - free - torch.cuda.memory_reserved()}


def oom():
    try:
        run_out_of_memory()
    except torch.cuda.OutOfMemoryError as error:
        return str(error)
    return None


def pending_free():
    side = torch.cuda.Stream()
    tensor = allocate(4)
    tensor.record_stream(side)
    del tensor
    allocate(1)
    before = block_states()
    side.synchronize()
    allocate(1)
    return {"before": before, "after": block_states()}


def expandable():
    tensors = [allocate(100) for _ in range(3)]
    is_expandable = all(segment["is_expandable"] for segment in torch.cuda.memory_snapshot())
    free_before, _ = torch.cuda.mem_get_info()
    del tensors[1]
    torch.cuda.empty_cache()
    free_after, _ = torch.cuda.mem_get_info()
    return {"is_expandable": is_expandable, "unmapped": free_after - free_before}


def pool_of(tensor):
    for segment in torch.cuda.memory_snapshot():
        if 0 <= tensor.data_ptr() - segment["address"] < segment["total_size"]:
            return segment["segment_pool_id"]
    return None


def graph_pool():
    outside = allocate(2)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        inside = outside + 1
    graph.replay()
    return {"outside": pool_of(outside), "inside": pool_of(inside), "graph": graph.pool()}


def memory_pool():
    pool = torch.cuda.MemPool()
    with torch.cuda.use_mem_pool(pool):
        inside = allocate(2)
    return {"inside": pool_of(inside), "pool": pool.id}


def pinned():
    pageable = torch.arange(4)
    pinned = pageable.pin_memory()
    pinned.to("cuda", non_blocking=True).to("cuda:1")
    return [pageable.is_pinned(), pinned.is_pinned(), pinned.tolist()]


def backend():
    Trainer().step()
    return torch.cuda.get_allocator_backend()


if __name__ == "__main__":
    print(json.dumps({name: globals()[name]() for name in sys.argv[1:]}))
