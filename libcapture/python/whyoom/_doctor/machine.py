"""The versions for the report, and the checks that PyTorch works and that Whyoom can record it."""

from __future__ import annotations

import contextlib
import ctypes
import importlib.util
import os
import pickle
import platform
import sys
import sysconfig
import warnings
from pathlib import Path

from .job import Job, MismatchError, UnableError, mib

SETTINGS = (
    "CUDA_VISIBLE_DEVICES",
    "PYTORCH_ALLOC_CONF",
    "PYTORCH_CUDA_ALLOC_CONF",
    "PYTORCH_HIP_ALLOC_CONF",
    "PYTORCH_NO_CUDA_MEMORY_CACHING",
)
MARKER_SIZE = 1_000_003


def describe_system(whyoom_version: str) -> dict[str, str | None]:
    """In the report's order. check_pytorch() fills in the rest."""
    threading = " free-threaded" if sysconfig.get_config_var("Py_GIL_DISABLED") else ""
    python = f"{platform.python_implementation()} {platform.python_version()}{threading}"
    settings = [f"{name}={os.environ[name]}" for name in SETTINGS if name in os.environ]
    return {
        "whyoom": whyoom_version,
        "python": f"{python} ({sys.executable})",
        **dict.fromkeys(("pytorch", "cuda", "hip", "driver", "gpu")),
        "libc": " ".join(platform.libc_ver()).strip() or None,
        "kernel": f"{platform.system()} {platform.release()} {platform.machine()}",
        "settings": " ".join(settings) or None,
    }


def _describe_driver() -> str:
    parts = []
    for module in ("nvidia", "amdgpu"):
        with contextlib.suppress(OSError):
            parts.append(f"{module} {Path('/sys/module', module, 'version').read_text().strip()}")
    with contextlib.suppress(OSError):
        version = ctypes.c_int()
        if ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version)) == 0:
            parts.append(f"for CUDA {version.value // 1000}.{version.value % 1000 // 10}")
    return ", ".join(parts)


def _use_gpu(job: Job) -> str:
    import torch

    gpu = torch.cuda.get_device_properties(0)
    count = torch.cuda.device_count()
    job.tell("gpu", f"{gpu.name}, {mib(gpu.total_memory)}, the first of {count}")
    layer = torch.nn.Linear(8, 8, device="cuda:0")
    layer(torch.ones(8, 8, device="cuda:0")).sum().backward()
    torch.cuda.synchronize()
    return f"runs on the GPU, which has {mib(torch.cuda.mem_get_info(0)[0])} free"


def _try_pytorch(job: Job) -> str:
    import torch

    job.tell("pytorch", str(torch.__version__))
    job.tell("cuda", torch.version.cuda or "")
    job.tell("hip", torch.version.hip or "")
    job.tell("driver", _describe_driver())
    if not torch.version.cuda and not torch.version.hip:
        return "is built for the CPU only"
    # A driver that is too old, for one, is only a warning.
    with warnings.catch_warnings(record=True) as reasons:
        warnings.simplefilter("always")
        is_available = torch.cuda.is_available()
    if is_available:
        return _use_gpu(job)
    return ": ".join(["sees no GPU", *(str(reason.message) for reason in reasons[:1])])


def check_pytorch(job: Job) -> str:
    """Without Whyoom, so that a broken or full machine is not taken for a fault of ours."""
    if importlib.util.find_spec("torch") is None:
        raise UnableError(
            "this Python has no PyTorch. Name the one that runs your job, as in: "
            "whyoom doctor -- venv/bin/python"
        )
    try:
        return _try_pytorch(job)
    except Exception as error:
        raise UnableError(f"fails without Whyoom: {type(error).__name__}: {error}") from error


def _describe_fallback(job: Job) -> str:
    """Nothing, unless PyTorch's own history has stood in."""
    for path in job.folder.glob("*/snapshot.pickle"):
        trace = pickle.loads(path.read_bytes())["device_traces"][0]
        if not any(event.get("size") == MARKER_SIZE for event in trace):
            raise MismatchError("the fallback's snapshot lacks a tensor that the job allocated")
        return " (this fallback works)"
    return ""


def check_recorder(job: Job) -> str:
    """Starts before PyTorch is imported, as `whyoom run` does."""
    try:
        with job.recording():
            tensor = job.allocate(MARKER_SIZE)
    except UnableError as complaint:
        raise UnableError(f"{complaint}{_describe_fallback(job)}") from None
    allocations = [(e.address, e.size) for e in job.read().events(job.index) if e.action == "alloc"]
    if (tensor.data_ptr(), MARKER_SIZE) not in allocations:
        raise MismatchError("the recording lacks a tensor that the job allocated")
    return f"records the {'GPU' if job.has_gpu else 'CPU'} allocator, with no fallback"
