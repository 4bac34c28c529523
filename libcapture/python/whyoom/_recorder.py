"""One recording of this process. Whatever goes wrong here is said, and never raised in the job."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator

from . import _allocators, _census, _ending, _fact_hooks, _holder_watch, _library, _torch_hooks
from ._fallback import History
from ._library import UnsupportedError, say
from ._options import Options
from ._rank import find_group_rank


@contextlib.contextmanager
def reporting(consequence: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        say(f"{error}; {consequence}. The job runs on.")


def _has_used_cuda() -> bool:
    cuda = sys.modules.get("torch.cuda")
    return cuda is not None and bool(cuda.is_initialized())


class Recorder:
    """Waits for its first step, records, and is over."""

    def __init__(self, options: Options, is_lazy: bool) -> None:
        self.options = options
        self.is_recording = False
        self.is_over = False
        self.counts_optimizers = True
        self._is_lazy = is_lazy
        self._n_steps = 0
        # Not the exception: its traceback would keep the job's frames and their tensors alive.
        self._stacks_fault: str | None = None
        self._fallback: History | None = None
        self._has_connected_cuda = False

    def open(self) -> None:
        """Starts the library's recording, which needs nothing of PyTorch yet."""
        library = _library.load()
        options = self.options
        self.note_rank()
        code = library.whyoom_private_start(
            os.fsencode(options.folder),
            options.max_size,
            self._n_steps,
            self._is_lazy,
            options.cpu is None,
        )
        if code != 0:
            raise OSError(f"cannot record in {options.folder}: {os.strerror(code)}")
        self.is_recording = True
        _library.add_property("python", sys.version.split()[0])
        if "torch" in sys.modules:
            _library.add_property("late_start", 1)

    def note_rank(self) -> None:
        """A file that is there already keeps its name while the job runs: someone may have it."""
        with reporting("the rank may be wrong"):
            rank = find_group_rank()
            if rank is None:
                return
            _library.load().whyoom_private_set_rank(rank)
            if self.is_recording and (path := _library.recording_path()):
                _library.add_property("rank", rank)
                _library.tell_runner(f"rank{rank}", path)

    def connect(self) -> None:
        """Call once PyTorch is imported."""
        import torch

        if not self.is_recording:
            return
        _library.add_property("torch", torch.__version__)
        try:
            _library.enable_stacks()
        except UnsupportedError as fault:
            self._stacks_fault = str(fault)
        if self._stacks_fault is None:
            _fact_hooks.connect(self.options)
        if self.options.cpu is not False:
            self._connect_cpu()

        # Asking whether there is a GPU would initialise CUDA before the job has chosen or forked.
        _torch_hooks.when_started(torch.cuda, self.connect_cuda)
        if hasattr(getattr(torch, "xpu", None), "_lazy_call"):
            _torch_hooks.when_started(torch.xpu, self._refuse_xpu)
        if _has_used_cuda():
            _census.take_now()

    def _refuse_xpu(self) -> None:
        if self.is_recording:
            say(
                "XPU memory is not recorded, since Whyoom can follow only the allocators of CUDA "
                "and the CPU. The job runs on."
            )

    def _connect_cpu(self) -> None:
        with reporting("CPU tensors are not recorded"):
            _allocators.record_cpu()
            if self._stacks_fault is not None:
                say(f"{self._stacks_fault}, so CPU tensors are recorded without stacks")

    def connect_cuda(self) -> None:
        if not self.is_recording or self._has_connected_cuda:
            return
        self._has_connected_cuda = True
        try:
            if self._stacks_fault is not None:
                raise UnsupportedError(self._stacks_fault)
            _allocators.record_cuda()
        except Exception as fault:
            self._fall_back(fault)
        else:
            _fact_hooks.connect_cuda()

    def _fall_back(self, fault: Exception) -> None:
        try:
            if self.options.cpu is None:
                _allocators.stop()
                _library.load().whyoom_private_discard()
            self._fallback = History(self.options.folder)
        except Exception as error:
            say(f"{fault}, and {error}, so CUDA memory is not recorded. The job runs on.")
        else:
            say(f"{fault}, so PyTorch's own history is kept, and dumped at an OOM and at the end")

    def _stop_with_multiprocessing(self) -> None:
        """Its forked processes leave by os._exit(), which runs no `atexit` function."""
        utilities = sys.modules.get("multiprocessing.util")
        if utilities is not None:
            # The child is about to forget the finalizers that it has now.
            utilities.register_after_fork(
                self, lambda recorder: utilities.Finalize(None, recorder.finish, exitpriority=0)
            )

    def end_step(self) -> None:
        if self.is_over:
            return
        self._n_steps += 1
        if self.is_recording:
            _library.load().whyoom_step()
        if self._n_steps == self.options.stop_step:
            self.stop()
            if self.options.exits_at_stop:
                raise SystemExit(0)
        elif self._n_steps == self.options.start_step:
            with reporting("nothing is recorded"):
                self.open()
                if "torch" in sys.modules:
                    self.connect()

    def end_manual_step(self) -> None:
        """The first call comes after an optimizer's step, if any, that has counted already."""
        was_counted = self.counts_optimizers and self._n_steps > 0
        self.counts_optimizers = False
        if not was_counted:
            self.end_step()

    def continue_in_child(self) -> None:
        """A forked child is most often a data worker, so it records only if it uses CUDA."""
        self._fallback = None
        self._is_lazy = True
        self._stop_with_multiprocessing()
        if "torch" in sys.modules:
            self.options = self.options._replace(cpu=False)
        if self.is_recording:
            self.is_recording = False
            _allocators.stop()
            with reporting("this child process is not recorded"):
                self.open()
                _census.restart()
                _holder_watch.restart()

    def finish(self) -> None:
        """Stops at the job's own wish, which may be on the way out from an exception."""
        if self.is_recording:
            _ending.note_current()
        self.stop()

    def stop(self, keeps_file: bool = True) -> None:
        was_recording = self.is_recording
        self.is_recording = False
        self.is_over = True
        if not was_recording:
            return
        library = _library.load()
        if keeps_file:
            _holder_watch.search_at_end()
            _census.take_now()
        _fact_hooks.disconnect()
        _allocators.stop()
        if keeps_file:
            library.whyoom_stop()
        else:
            library.whyoom_private_discard()
        if self._fallback is not None:
            with reporting("the history was not written"):
                self._fallback.finish()

    def complain_if_never_started(self) -> None:
        """A helper process, which takes no step and uses no GPU, stays quiet."""
        if self.is_over or self._n_steps >= self.options.start_step:
            return
        if self._n_steps > 0:
            say(
                f"nothing was recorded: the job ended after {self._n_steps} steps, and the "
                f"recording was to start after {self.options.start_step}"
            )
        elif not self._is_lazy or _has_used_cuda():
            say(
                "nothing was recorded, since no step was seen. Without an optimizer, or with a "
                "compiled one, call whyoom.step() after each step"
            )
