"""A GPU of limited size on top of the benchmark's allocator, for writing scenarios as programs."""

import contextlib
import random

from allocator import MIB, Allocator, Pool, round_up, segment_size_for

GIB = 1024 * MIB
TORCH = "/opt/venv/lib/python3.12/site-packages/torch"


class OutOfMemory(Exception):
    pass


class Gpu(Allocator):
    """Stacks are those of the `calling` blocks that are open, as in a Python program."""

    def __init__(self, capacity=8 * GIB, project="/home/user/project"):
        super().__init__(random.Random(1), max_events=None)
        self.settings = {}
        self._capacity = capacity
        self._project = project
        self._frames = []
        self._place = (0, 0)
        self._pools = {self._place: (self._small, self._large)}

    @contextlib.contextmanager
    def calling(self, *places):
        """Each place is "FILE:LINE:FUNCTION", outermost first."""
        outer = self._frames
        self._frames = [self._frame(place) for place in reversed(places)] + outer
        try:
            yield
        finally:
            self._frames = outer

    @contextlib.contextmanager
    def backward_thread(self):
        outer, self._frames = self._frames, []
        try:
            yield
        finally:
            self._frames = outer

    @contextlib.contextmanager
    def annotated(self, name):
        self._mark(name, "START")
        try:
            yield
        finally:
            self._mark(name, "END")

    @contextlib.contextmanager
    def using(self, stream=0, pool=0):
        self._switch((stream, pool))
        try:
            yield
        finally:
            self._switch((0, 0))

    def tensor(self, size, *places):
        with self.calling(*places):
            return self.allocate(size, self._frames)

    def drop(self, *tensors):
        for tensor in tensors:
            self.free(tensor, self._frames)

    def scratch(self, size, *places):
        self.drop(self.tensor(size, *places))

    def snapshot(self):
        snapshot = super().snapshot()
        snapshot["allocator_settings"].update(self.settings)
        return snapshot

    def _frame(self, place):
        filename, line, name = place.rsplit(":", 2)
        if filename.startswith("torch/"):
            filename = TORCH + filename.removeprefix("torch")
        elif not filename.startswith(("/", "<")):
            filename = f"{self._project}/{filename}"
        return {"filename": filename, "line": int(line), "name": name}

    def _mark(self, name, stage):
        self._time_us += 1
        self.annotate(name, stage)
        self._time_us += 1

    def _switch(self, place):
        if place not in self._pools:
            self._pools[place] = (Pool("small", 512), Pool("large", MIB + 1))
        self._place = place
        self._small, self._large = self._pools[place]

    def _place_of(self, segment):
        return next(place for place, pools in self._pools.items() if segment.first.pool in pools)

    def _device_free(self):
        return self._capacity - sum(segment.size for segment in self._segments)

    def _release_cached_segments(self):
        for segment in list(self._segments):
            is_unused = segment.first.stack is None and segment.first.after is None
            if is_unused and self._place_of(segment)[1] == 0:
                segment.first.pool.remove(segment.first)
                self._segments.remove(segment)
                self._record("segment_free", segment.first.address, segment.size, self._frames)

    def _reserve(self, pool, size, stack):
        if segment_size_for(size) > self._device_free():
            self._release_cached_segments()
        if segment_size_for(size) > self._device_free():
            self._record("oom", 0, round_up(size, 512), stack)
            del self.trace[-1]["addr"]
            self.trace[-1]["device_free"] = self._device_free()
            raise OutOfMemory
        return super()._reserve(pool, size, stack)

    def _record(self, action, address, size, stack):
        super()._record(action, address, size, stack)
        stream, pool = self._place
        self.trace[-1].update(stream=stream, pool_id=(0, pool))

    def _describe_segment(self, segment):
        stream, pool = self._place_of(segment)
        described = super()._describe_segment(segment)
        return {**described, "stream": stream, "segment_pool_id": (0, pool)}


class Model:
    """Allocates as a stack of linear layers does when trained with Adam."""

    CALL = "torch/nn/modules/module.py:1762:_call_impl"
    WEIGHT = 3 * MIB
    BIAS = 3072

    def __init__(self, gpu, layers=4, has_embedding=True, optimizer="adam"):
        self.gpu = gpu
        self.layers = layers
        self.has_embedding = has_embedding
        self.optimizer = optimizer
        self.sizes = [self.WEIGHT, self.BIAS] * layers
        self.gradients = []
        self.state = []
        with gpu.calling("train.py:5:main", "model.py:8:__init__"):
            for _ in range(layers):
                gpu.tensor(self.WEIGHT, "torch/nn/modules/linear.py:109:__init__")
                gpu.tensor(self.BIAS, "torch/nn/modules/linear.py:112:__init__")

    def forward(self, size):
        """Return the output and the activations saved for the backward pass."""
        gpu = self.gpu
        saved = []
        with gpu.calling(self.CALL):
            if self.has_embedding:
                saved.append(gpu.tensor(size, "model.py:20:forward"))
            for _ in range(self.layers):
                hidden = gpu.tensor(size, "model.py:22:forward")
                saved.append(gpu.tensor(size, "model.py:23:forward"))
                gpu.drop(hidden)
            return gpu.tensor(2 * size, "model.py:24:forward"), saved

    def infer(self, size):
        output, saved = self.forward(size)
        self.gpu.drop(*saved)
        return output

    def backward(self, saved, hook=None):
        gpu = self.gpu
        accumulates = bool(self.gradients)
        size = saved[0].requested
        seed = gpu.tensor(4, "train.py:33:step", "torch/autograd/__init__.py:230:_make_grads")
        with gpu.backward_thread():
            for weight_size in self.sizes:
                gpu.scratch(size)
                if accumulates:
                    gpu.scratch(weight_size)
                else:
                    self.gradients.append(gpu.tensor(weight_size))
            if hook:
                hook()
            gpu.drop(*saved)
        gpu.drop(seed)

    def update(self, line=34):
        gpu = self.gpu
        step = (f"train.py:{line}:step", "torch/optim/optimizer.py:526:wrapper")
        with gpu.annotated("Optimizer.step#Adam.step"), gpu.calling(*step):
            if self.optimizer != "sgd" and not self.state:
                for size in self.sizes * 2:
                    self.state.append(gpu.tensor(size, "torch/optim/adam.py:178:_init_group"))
            if self.optimizer == "adam":
                roots = [gpu.tensor(size, "torch/optim/adam.py:791:adam") for size in self.sizes]
                gpu.drop(*roots)
        gpu.drop(*self.gradients)
        self.gradients = []

    def learn(self, size=2 * MIB, hook=None):
        """Run forward and backward, and return the output and the loss."""
        gpu = self.gpu
        batch = gpu.tensor(size // 8, "train.py:30:step")
        with gpu.calling("train.py:31:step"):
            output, saved = self.forward(size)
        loss = gpu.tensor(4, "train.py:32:step")
        self.backward(saved, hook)
        gpu.drop(batch)
        return output, loss

    def step(self, size=2 * MIB, hook=None):
        results = self.learn(size, hook)
        self.update()
        return results

    def healthy_step(self, size=2 * MIB):
        self.gpu.drop(*self.step(size))
