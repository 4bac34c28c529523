"""Importing this limits PyTorch, on each real GPU, to what it can use of a stand-in device."""

import torch

USABLE = (8192 - 300) << 20


def limit():
    if torch.cuda.get_allocator_backend() != "native":
        return
    for device in range(torch.cuda.device_count()):
        capacity = torch.cuda.get_device_properties(device).total_memory
        torch.cuda.set_per_process_memory_fraction(min(USABLE / capacity, 1.0), device)


# A job may have to fork or start recording before CUDA is initialised.
torch.cuda._lazy_call(limit)
