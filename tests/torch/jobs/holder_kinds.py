"""Each kind of holder is named, and letting go of it frees what it was said to retain."""

import asyncio
import collections
import contextlib
import dataclasses
import functools
import gc
import json
import queue
import sys
import threading
import types

import torch
import torch._dynamo  # which checkpoint() would import in each fork
import whyoom
from holder_cases import DEVICE, SIZE, find, freeing, main, make, make_many, search
from torch.utils.checkpoint import checkpoint

FILE = "holder_kinds.py"
Pair = collections.namedtuple("Pair", "image label")


class Plain:
    def __init__(self, **fields):
        for name, value in fields.items():
            setattr(self, name, value)


class Slotted:
    __slots__ = ("state", "unused")


class Record:
    def __init__(self):
        self.tensor = make()
        self.describe = lambda: self


@dataclasses.dataclass
class Sample:
    image: torch.Tensor


class Layer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(make())
        self.cache = []

    def forward(self, batch, look=None):
        hidden = batch * self.weight
        return hidden if look is None else look()


class Saving(torch.autograd.Function):
    @staticmethod
    def forward(context, tensor):
        context.save_for_backward(make(2))
        context.mask = make()
        return tensor.sum()


def make_layers(count):
    return torch.nn.Sequential(*(Layer() for _ in range(count)))


def make_loss(leaf):
    """Its graph saves one tensor, which has no Python object."""
    return (leaf + 1).sin().sum()


def handle():
    out = make(3)
    raise ValueError(len(out))


def catch():
    try:
        handle()
    except ValueError as error:
        return error


@contextlib.contextmanager
def other_thread(work):
    """`work` gets a function to wait in. The block gets one that lets it go on to the next."""
    barrier = threading.Barrier(2, timeout=60)

    def meet_twice():
        barrier.wait()
        barrier.wait()

    thread = threading.Thread(target=work, args=(meet_twice,), daemon=True)
    thread.start()
    barrier.wait()
    yield meet_twice
    barrier.wait()
    thread.join()


# Variables


def check_local():
    batch = make(2)
    with freeing("batch", "variable", 2, scope="local", function="check_local") as holder:
        del batch
    assert str(holder) == f"batch (check_local, {FILE}:{holder.line}): 8 MiB", holder


def check_argument_that_is_a_cell():
    def work(unused, batch=None):
        batch = make(2)
        after = make()
        with freeing("batch", "variable", 2, function="work"):
            batch = None
        with freeing("after", "variable", 1, function="work"):
            del after
        return lambda: batch

    work(None)


def check_local_of_another_thread():
    def prefetch(wait):
        ahead = make(2)
        wait()
        del ahead
        wait()

    with other_thread(prefetch) as go_on, freeing("ahead", "variable", 2, function="prefetch"):
        go_on()


def check_local_of_a_running_generator():
    def produce():
        batch = make(2)
        with freeing("batch", "variable", 2, function="produce"):
            del batch
        yield

    running = produce()
    next(running)


def check_local_of_a_suspended_generator():
    def produce():
        batch = make(2)
        yield len(batch)

    loader = produce()
    next(loader)
    with freeing("loader, frame produce, local batch", "variable", 2):
        loader.close()
        del loader


def check_local_of_a_suspended_coroutine():
    async def serve():
        request = make(2)
        await asyncio.sleep(0)
        return request

    pending = serve()
    pending.send(None)
    with freeing("pending, frame serve, local request", "variable", 2):
        del pending


def check_global():
    global best
    best = make(2)
    with freeing("best", "variable", 2, scope="global") as holder:
        del best
    assert str(holder) == f"best ({FILE}, global): 8 MiB", holder


def check_global_of_a_library():
    json.decoder.scratch = make_many(3)
    with freeing("json.decoder.scratch", "container", 3, scope="global"):
        json.decoder.scratch.clear()


def check_users_name_is_preferred_to_a_shorter_one():
    json.scratch = make_many(3)
    trainer = Plain(log=Plain(rows=json.scratch))
    with freeing("trainer.log.rows", "container", 3):
        trainer.log.rows.clear()


# Attributes


def check_attribute():
    trainer = Plain(state=types.SimpleNamespace(last=make(2)))
    with freeing("trainer.state.last", "variable", 2) as holder:
        del trainer.state.last
    assert str(holder).startswith("trainer.state.last (check_attribute, "), holder


def check_attribute_after_its_dict_was_made():
    trainer = Plain(last=make(2), history=make_many(3))
    vars(trainer)
    with freeing("trainer.last", "variable", 2):
        del trainer.last
    with freeing("trainer.history", "container", 3):
        trainer.history.clear()


def check_slot():
    cell = Slotted()
    cell.state = make(2)
    with freeing("cell.state", "variable", 2):
        del cell.state


def check_attribute_of_a_class():
    Plain.registry = make_many(2)
    with freeing("Plain.registry", "container", 2, scope="class"):
        Plain.registry.clear()


def check_attribute_of_a_tensor():
    small = torch.empty(1, device=DEVICE)
    small.source = make(2)
    with freeing("small", "variable", 2):
        del small


def check_default_argument():
    def remember(tensor, seen=[]):  # noqa: B006
        seen.append(tensor)

    remember(make())
    remember(make())
    with freeing("remember.__defaults__[*]", "container", 2):
        remember.__defaults__[0].clear()


def check_attribute_of_each_layer():
    model = make_layers(3)
    for layer in model:
        layer.cache += make_many(2)
    with freeing("model.*.cache", "container", 6):
        for layer in model:
            layer.cache.clear()


def check_linked_list():
    head = None
    for _ in range(5):
        head = Plain(tensor=make(), next=head)
    with freeing("head", "variable", 5):
        del head


# Containers


def check_list():
    global statistics
    statistics = make_many(4)
    with freeing("statistics", "container", 4, bytes=4 * SIZE) as holder:
        statistics.clear()
    assert str(holder) == f"statistics ({FILE}, global): 4 tensors, 16 MiB", holder


def check_set_and_deque():
    seen = set(make_many(2))
    recent = collections.deque(make_many(3), maxlen=3)
    with freeing("seen", "container", 2):
        seen.clear()
    with freeing("recent", "container", 3):
        recent.clear()


def check_tuple():
    batch = Pair(make(), make())
    with freeing("batch[*]", "variable", 2):
        del batch


def check_dict_by_number():
    by_step = {step: make() for step in range(3)}
    with freeing("by_step", "container", 3):
        by_step.clear()


def check_tensors_as_keys():
    scores = dict.fromkeys(make_many(3), 0)
    with freeing("scores", "container", 3):
        scores.clear()


def check_nested_dict():
    trainer = {"state": collections.defaultdict(list, log=make_many(2))}
    with freeing("trainer['state']['log']", "container", 2):
        trainer["state"]["log"].clear()


def check_records_in_a_list():
    rows = [{"step": step, "logits": make()} for step in range(3)]
    samples = [Sample(make()) for _ in range(2)]
    with freeing("rows[*]['logits']", "container", 3):
        rows.clear()
    with freeing("samples[*].image", "container", 2):
        samples.clear()


def check_queues():
    results, simple = queue.Queue(), queue.SimpleQueue()
    for each in (results, results, simple):
        each.put(make())
    with freeing("results.queue", "container", 2):
        results.get()
        results.get()
    with freeing("simple", "container", 1):
        simple.get()


def check_closure():
    def make_hook():
        outputs = make_many(2)
        return lambda: outputs

    hook = make_hook()
    with freeing("hook, closure outputs", "container", 2):
        hook().clear()


def check_partial_and_bound_method():
    callback = functools.partial(print, mask=make(2))
    method = Plain(mask=make()).__init__
    with freeing("callback.keywords['mask']", "variable", 2):
        del callback
    with freeing("method.__self__.mask", "variable", 1):
        del method


def check_lru_cache():
    for limit in (None, 8):
        mask_for = functools.lru_cache(limit)(make)
        mask_for(1)
        mask_for(2)
        with freeing("mask_for, its cache", "container", 3):
            mask_for.cache_clear()


def check_thread_local():
    state = threading.local()
    state.scratch = make(2)
    with freeing("state[*]['scratch']", "variable", 2):
        del state.scratch


# Autograd


def check_sum_of_losses():
    model = Layer()
    total_loss = sum(make_loss(model.weight) for _ in range(3))
    with freeing("total_loss", "graph", 3) as holder:
        del total_loss
    assert " through its autograd graph: 12 MiB" in str(holder), holder


def check_list_of_losses():
    model = Layer()
    losses = [make_loss(model.weight) for _ in range(3)]
    with freeing("losses[*]", "graph", 3):
        losses.clear()


def check_saved_result():
    model = Layer()
    loss = model.weight.exp().sum()
    with freeing("loss", "graph", 1):
        del loss


def check_graph_that_backward_has_emptied():
    model = Layer()
    loss = make_loss(model.weight)
    loss.backward()
    assert find("loss", "variable").retained_bytes == 4
    find("model", "model", bytes=2 * SIZE)


def check_custom_function():
    model = Layer()
    loss = Saving.apply(model.weight)
    with freeing("loss", "graph", 3):
        del loss


def check_graph_behind_a_custom_function():
    model = Layer()
    loss = Saving.apply(make_loss(model.weight)) + 1
    with freeing("loss", "graph", 4):
        del loss


def check_list_of_saved_tensors():
    model = Layer()
    loss = model.weight[torch.zeros(SIZE // 8, dtype=torch.int64, device=DEVICE)].sum()
    with freeing("loss", "graph", 1):
        del loss


def check_node_of_a_graph():
    model = Layer()
    node = make_loss(model.weight).grad_fn
    with freeing("node", "graph", 1):
        del node


def check_leaf_that_only_a_graph_holds():
    loss = make(2, requires_grad=True).sum()
    with freeing("loss", "graph", 2):
        del loss


def check_what_a_hook_has_packed():
    model = Layer()
    with torch.autograd.graph.saved_tensors_hooks(lambda _: [make(2)], lambda each: each[0]):
        loss = make_loss(model.weight)
    with freeing("loss", "graph", 2):
        del loss


def check_checkpoints():
    model = Layer()
    for is_reentrant in (False, True):
        loss = checkpoint(make_loss, model.weight + 1, use_reentrant=is_reentrant)
        with freeing("loss", "graph", 1):
            del loss


def check_graph_of_a_compiled_function():
    model = Layer()
    loss = torch.compile(make_loss, backend="aot_eager")(model.weight + 1)
    gc.collect()
    with freeing("loss", "graph", 1):
        del loss


def check_graph_behind_a_view_that_was_changed():
    model = Layer()
    hidden = (model.weight + 1).sin()
    row = hidden[:4]
    hidden.mul_(make())
    del hidden
    with freeing("row", "graph", 3):
        del row


def check_graph_of_a_gradient():
    model = Layer()
    (gradient,) = torch.autograd.grad(model.weight.exp().sum(), model.weight, create_graph=True)
    with freeing("gradient", "graph", 2):
        del gradient


def check_gradient_of_a_leaf():
    image = make(requires_grad=True)
    image.grad = make()
    with freeing("image", "variable", 2):
        del image


def check_model_and_optimizer_come_last():
    model = make_layers(2)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    model(make()).sum().backward()
    optimizer.step()
    kept = make()
    assert [holder.path for holder in search()][:3] == ["kept", "model", "optimizer"], search()
    find("model", "model", bytes=4 * SIZE)
    with freeing("optimizer", "optimizer", 2):
        del optimizer
    with freeing("model", "model", 4):
        del model
    del kept


def check_running_step():
    Layer()(make(), look=lambda: find("", "step"))


# Exceptions


def check_stored_exceptions():
    global errors
    errors = [catch(), catch()]
    path = "errors[*].__traceback__, frame handle, local out"
    with freeing(path, "exception", 6) as holder:
        errors.clear()
    text = f"errors[*].__traceback__ ({FILE}, global), frame handle, local out: 24 MiB"
    assert str(holder) == text, holder


def check_cause_of_an_exception():
    failure = RuntimeError()
    failure.__cause__ = catch()
    with freeing("failure.__cause__.__traceback__, frame handle, local out", "exception", 3):
        del failure


def check_exception_being_handled():
    path = "ValueError.__traceback__, frame handle, local out"
    with contextlib.ExitStack() as stack:
        try:
            handle()
        except ValueError:
            stack.enter_context(freeing(path, "exception", 3, scope="handled"))


def check_exception_being_handled_under_a_name():
    path = "ValueError.__traceback__, frame handle, local out"
    with contextlib.ExitStack() as stack:
        try:
            handle()
        except ValueError as error:  # noqa: F841
            stack.enter_context(freeing(path, "exception", 3))


# Garbage


def check_garbage():
    for _ in range(3):
        Record()
    with freeing("Record.describe -> Record", "garbage", 3) as holder:
        gc.collect()
    assert str(holder).endswith("Record: gc.collect() would free 12 MiB"), holder


def check_garbage_of_each_age():
    records = []
    for generation in (2, 1, 0):
        records.append(Record())
        gc.collect(generation)
    records.append(Record())
    records.clear()
    with freeing("Record.describe -> Record", "garbage", 4):
        gc.collect()


def check_cycle_that_is_still_held():
    record = Record()
    assert "garbage" not in [holder.kind for holder in search()], search()
    with freeing("record.tensor", "variable", 1):
        del record.tensor


def check_garbage_of_an_exception_in_its_own_frame():
    def attempt():
        try:
            handle()
        except ValueError as error:
            last = error  # noqa: F841

    attempt()
    with freeing("frame attempt, local last.__traceback__ -> frame", "garbage", 3):
        gc.collect()


# Views and storages


def check_views():
    features = [make()[:256] for _ in range(3)]
    with freeing("features[*]", "view", 3, used_bytes=3 * 1024) as holder:
        features.clear()
    assert "views of 1 KiB that each keep 4 MiB" in str(holder), holder


def check_views_beside_the_whole_of_the_latest():
    features = []
    for _ in range(3):
        hidden = make()
        features.append(hidden[:256])
    with freeing("features[*]", "view", 2, used_bytes=3 * 1024):
        features.clear()


def check_an_argument_goes_by_its_callers_name():
    def look(argument):
        return find("outputs", "container")

    outputs = make_many(3)
    assert look(outputs).bytes == 3 * SIZE


def check_views_that_cover_their_base():
    parts = list(make(4).chunk(4))
    with freeing("parts", "container", 4):
        parts.clear()


def check_bare_storages():
    storage = make(2).untyped_storage()
    storages = [make().untyped_storage() for _ in range(3)]
    with freeing("storage", "variable", 2):
        del storage
    with freeing("storages", "container", 3):
        storages.clear()


def check_sparse_tensor():
    indices = torch.empty(1, SIZE // 8, dtype=torch.int64, device=DEVICE)
    values = torch.empty(SIZE // 8, 2, device=DEVICE)
    with torch.sparse.check_sparse_tensor_invariants(False):
        sparse = torch.sparse_coo_tensor(indices, values, (10, 2))
    del indices, values
    with freeing("sparse", "variable", 2):
        del sparse


def check_subclass_that_wraps_a_tensor():
    class Sharded(torch.Tensor):
        __slots__ = ("shard",)

        @classmethod
        def __torch_dispatch__(cls, operator, types, arguments=(), keywords=None):
            raise AssertionError(operator)

    weight = torch.Tensor._make_wrapper_subclass(Sharded, (SIZE,), device=DEVICE)
    weight.shard = make(2)
    with freeing("weight", "variable", 2):
        del weight


# Notebooks


def check_notebook_output():
    names = globals()
    names["_oh"] = names["Out"] = {3: "text", 7: make(2)}
    with freeing("Out[7]", "variable", 2):
        del names["Out"][7]


def check_notebook_output_under_all_its_names():
    names = globals()
    names["_oh"] = names["Out"] = {7: make(2)}
    names["_"] = names["_7"] = names["Out"][7]
    with freeing("Out[7]", "variable", 0, bytes=2 * SIZE) as holder:
        del names["Out"][7]
    assert sorted(holder.shared_with) == ["_", "_7"], repr(holder)
    del names["_7"]
    with freeing("_", "variable", 2):
        del names["_"]


def check_last_traceback():
    sys.last_traceback = catch().__traceback__
    with freeing("sys.last_traceback, frame handle, local out", "exception", 3):
        del sys.last_traceback


# Sharing


def check_two_lists_of_the_same_tensors():
    history = make_many(3)
    recent = history[1:]
    with freeing("history", "container", 1, bytes=3 * SIZE, shared_with=["recent"]):
        history.clear()
    with freeing("recent", "container", 2, shared_with=[]):
        recent.clear()


def check_two_names_of_one_tensor():
    first = second = make(2)
    with freeing("first", "variable", 0, shared_with=["second"]) as holder:
        del first
    assert str(holder).endswith("Shared with second, so letting go frees nothing"), holder
    with freeing("second", "variable", 2):
        del second


def check_list_that_shares_with_the_model():
    model = make_layers(2)
    weights = [*(each.detach() for each in model.parameters()), make()]
    with freeing("weights", "container", 1):
        weights.clear()


# No Python object


def check_memory_of_no_python_object():
    future = torch.futures.Future()
    future.set_result(make(2))
    with freeing("", "native", 2) as holder:
        del future
    assert str(holder) == "No Python object: 8 MiB", holder


def check_memory_straight_from_the_allocator():
    if DEVICE == "cpu":
        assert search() == []
        return
    address = torch.cuda.caching_allocator_alloc(2 * SIZE)
    with freeing("", "native", 2):
        torch.cuda.caching_allocator_delete(address)


def check_list_in_a_running_expression():
    with contextlib.ExitStack() as stack:
        for _ in [None, *make_many(2)]:
            stack.enter_context(freeing("list_iterator", "container", 2, scope="outside"))
            break


# The text


def check_place_follows_a_key_with_a_comma():
    global table
    table = {"a, b": catch()}
    holder = find("table['a, b'].__traceback__, frame handle, local out", "exception")
    assert str(holder).startswith(f"table['a, b'].__traceback__ ({FILE}, global), frame"), holder


def check_default_device():
    kept = make()
    assert [(each.path, each.device) for each in whyoom.holders()] == [("kept", str(kept.device))]


if __name__ == "__main__":
    main()
