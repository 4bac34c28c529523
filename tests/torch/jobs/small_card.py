"""Importing this limits PyTorch, on each real GPU, to what it can use of a stand-in device."""

import torch

CAPACITY = 8192 << 20
CONTEXT = 300 << 20

set_real_fraction = torch.cuda.set_per_process_memory_fraction


def set_fraction(fraction, device=None):
    """A job's own fraction is one of the small card too."""
    device = torch.cuda.current_device() if device is None else device
    capacity = torch.cuda.get_device_properties(device).total_memory
    limit = min(fraction * CAPACITY, CAPACITY - CONTEXT)
    set_real_fraction(min(limit / capacity, 1.0), device)


def limit_each_device():
    if torch.cuda.get_allocator_backend() == "native":
        for device in range(torch.cuda.device_count()):
            set_fraction(1.0, device)


torch.cuda.set_per_process_memory_fraction = set_fraction
# A job may have to fork or start recording before CUDA is initialised.
torch.cuda._lazy_call(limit_each_device)
