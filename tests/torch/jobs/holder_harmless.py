"""Ways in which a search for holders could harm a job, and does not."""

import gc
import sys
import threading
import time
import warnings
import weakref

import torch
import torch._dynamo.testing
import whyoom
from holder_cases import DEVICE, SIZE, bytes_in_use, find, freeing, main, make, make_many, search
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint
from whyoom import _holder_paths, _holder_search

SPIED = "repr str len bool iter eq hash getitem contains format dir sizeof getattribute"

calls = []


def make_spy(name, original):
    def spy(*arguments):
        calls.append(name)
        return original(*arguments)

    return spy


def spy_on(base):
    """A subclass that notes each use of it."""
    names = [f"__{name}__" for name in SPIED.split()] + ["items", "keys", "values", "isdigit"]
    methods = {name: getattr(base, name, None) for name in names}
    spies = {name: make_spy(name, method) for name, method in methods.items() if method}
    spies["__class__"] = spies["lazy"] = property(make_spy("property", type))
    spies["__getattr__"] = make_spy("__getattr__", object.__getattribute__)
    return type("Spy", (base,), spies)


def search_unnoticed():
    """Returns the bytes by path."""
    calls.clear()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        holders = search()
    assert calls == [], calls
    return {holder.path: holder.bytes for holder in holders}


def make_leaf():
    return torch.ones(4, device=DEVICE, requires_grad=True)


def search_beside(work, n_searches=3):
    """Another thread repeats `work` meanwhile, and must raise nothing."""
    errors = []
    is_done = threading.Event()

    def repeat():
        while not is_done.is_set():
            work()

    threading.excepthook = errors.append
    sys.setswitchinterval(1e-4)
    thread = threading.Thread(target=repeat)
    thread.start()
    for _ in range(n_searches):
        search()
    is_done.set()
    thread.join()
    assert errors == [], errors


# It runs none of the job's code


def check_methods_of_objects():
    thing = spy_on(object)()
    thing.tensor = make()
    error = spy_on(Exception)(make())
    module = spy_on(torch.nn.Module)()
    module.register_buffer("mask", make())
    found = search_unnoticed()
    assert found == {"thing.tensor": SIZE, "error.args[*]": SIZE, "module": SIZE}, found
    del error


def check_methods_of_containers():
    rows = spy_on(list)(make_many(2))
    table = spy_on(dict)(best=make())
    pair = spy_on(tuple)(make_many(2))
    found = search_unnoticed()
    assert found == {"rows": 2 * SIZE, "table['best']": SIZE, "pair[*]": 2 * SIZE}, found
    del rows, table, pair


def check_methods_of_keys():
    by_object = {spy_on(object)(): make()}
    by_text = {spy_on(str)("name"): make()}
    by_number = {spy_on(int)(7): make()}
    thing = spy_on(object)()
    vars_of = object.__getattribute__(thing, "__dict__")
    vars_of[spy_on(str)("field")] = make()
    del vars_of
    found = search_unnoticed()
    assert sorted(found) == ["by_number[*]", "by_object[*]", "by_text[*]", "thing.*"], found
    del by_object, by_text, by_number


def check_methods_of_a_metaclass():
    kind = spy_on(type)("Model", (), {"table": make()})
    thing = kind()
    thing.tensor = make()
    assert sum(search_unnoticed().values()) == 2 * SIZE


def check_lazy_module():
    sys.modules["lazy"] = spy_on(type(sys))("lazy")
    sys.modules["lazy"].table = make()
    sys.modules["odd"] = spy_on(object)()
    assert search_unnoticed() == {"lazy.table": SIZE}


def check_torch_function():
    class Logged(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, arguments=(), keywords=None):
            calls.append(function)
            return super().__torch_function__(function, types, arguments, keywords or {})

    tensor = (make(requires_grad=True) + 1).as_subclass(Logged)
    assert search_unnoticed() == {"tensor": 2 * SIZE}
    del tensor


def check_modes():
    class Functions(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), keywords=None):
            calls.append(function)
            return function(*arguments, **keywords or {})

    class Operators(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
            calls.append(operator)
            return operator(*arguments, **keywords or {})

    base = make(requires_grad=True) + 1
    with torch.autograd._force_original_view_tracking(True):
        stale = base[:4]
    base.add_(1)
    with Functions(), Operators():
        assert sum(search_unnoticed().values()) == 2 * SIZE
    del stale


def check_hooks_for_saved_tensors():
    pack, unpack = make_spy("pack", torch.detach), make_spy("unpack", torch.detach)
    with torch.autograd.graph.saved_tensors_hooks(pack, unpack):
        loss = (make(requires_grad=True) + 1).sin().sum()
        assert search_unnoticed()["loss"] >= 2 * SIZE
    loss.backward()
    assert "unpack" in calls


def check_recomputation():
    block = make_spy("block", torch.sin)
    loss = checkpoint(block, make(requires_grad=True) + 1, use_reentrant=False).sum()
    assert search_unnoticed()["loss"] >= 2 * SIZE
    loss.backward()
    assert calls == ["block"]


def check_first_search_inside_a_checkpoint():
    looks = [bool, search]

    def block(tensor):
        looks.pop()()
        return tensor.sin()

    leaf = make_leaf()
    checkpoint(block, leaf, use_reentrant=False).sum().backward()
    assert looks == []
    assert leaf.grad is not None


def check_audit_hook():
    """gc.get_objects() would run it in the middle of the scan."""
    cycle = [make()]
    cycle.append(cycle)
    del cycle
    sys.addaudithook(lambda event, _: calls.append(event) if event.startswith("gc.") else None)
    assert search_unnoticed() == {"list[*] -> list": SIZE}


# It changes nothing


def check_collects_no_garbage():
    cycle = [make()]
    cycle.append(cycle)
    tensor = weakref.ref(cycle[0])
    gc.collect()
    del cycle
    gc.enable()
    find("list[*] -> list", "garbage")
    assert tensor() is not None
    assert gc.isenabled()


def check_leaves_the_collector_off():
    search()
    assert not gc.isenabled()


def check_keeps_no_local_alive():
    def work():
        batch = make()
        return weakref.ref(batch), search()

    for _ in range(2):
        batch, holders = work()
        assert [holder.path for holder in holders] == ["batch"], holders
        assert batch() is None


def check_makes_no_garbage():
    rows = make_many(2)
    search()
    gc.collect()
    search()
    assert gc.collect() == 0
    del rows


def check_allocates_nothing():
    def count_allocations():
        return torch.cuda.memory_stats()["allocation.all.allocated"] if DEVICE != "cpu" else 0

    loss = make(requires_grad=True).exp().sum()
    original = make()
    lazy = torch._lazy_clone(original)
    n_allocations, n_bytes = count_allocations(), bytes_in_use()
    search()
    assert count_allocations() == n_allocations
    assert bytes_in_use() - n_bytes < SIZE
    assert torch._C._is_cow_tensor(lazy)
    del loss


def check_long_graph_can_still_be_freed():
    """PyTorch frees nodes that have Python objects by recursion, which overflows the stack."""
    totals = [torch.ones(1, requires_grad=True)]
    for _ in range(100_000):
        totals.append(totals[-1] + 1)
    total = totals[-1]
    search()
    totals.clear()
    assert not any(type(each).__name__ == "AddBackward0" for each in gc.get_objects())
    del total


def check_starts_no_gpu():
    assert search() == []
    assert not torch.cuda.is_initialized()


def check_backward_pass_still_works():
    leaf = make_leaf()
    hidden = leaf * 2
    hidden.register_hook(lambda _: calls.append(search()))
    loss = hidden.sin().sum()
    search()
    loss.backward()
    assert len(calls) == 1
    assert leaf.grad is not None


# Others do not notice


def check_thread_that_is_building_a_tuple():
    tensor = make()

    def produce():
        for _ in range(20):
            time.sleep(0)
            yield tensor.detach()

    search_beside(lambda: tuple(produce()))


def check_thread_that_fills_its_tuple_while_paths_are_named():
    is_half_built, may_go_on = threading.Event(), threading.Event()
    built = []

    def produce():
        yield from (make() for _ in range(2))
        is_half_built.set()
        may_go_on.wait()
        yield from range(50)

    def name_later(*arguments):
        may_go_on.set()
        thread.join()
        return namer(*arguments)

    thread = threading.Thread(target=lambda: built.append(tuple(produce())))
    thread.start()
    is_half_built.wait(60)
    namer, _holder_search.Namer = _holder_search.Namer, name_later
    assert sum(holder.bytes for holder in search()) == 2 * SIZE
    assert [len(each) for each in built] == [52]


def check_thread_that_changes_its_containers():
    table = {}

    def churn():
        table.update((key, [make_leaf()]) for key in range(50))
        table.clear()

    search_beside(churn)


def check_thread_that_trains():
    leaf = make_leaf()
    search_beside(lambda: leaf.sin().exp().cos().sum().backward())


def check_call_in_a_compiled_function():
    counter = torch._dynamo.testing.CompileCounter()

    @torch.compile(backend=counter, fullgraph=True)
    def step(batch):
        hidden = batch.sin()
        whyoom.holders()
        return hidden.cos()

    for _ in range(2):
        step(torch.ones(4))
        search()
    assert counter.frame_count == 1


def check_call_in_an_eager_stretch_of_a_compiled_function():
    """There Dynamo takes up each new frame. It may see only those that look for it."""
    kept = make()

    functions = [whyoom.holders, len]

    @torch.compiler.disable(recursive=False)
    def look():
        return functions.pop()(DEVICE)

    @torch.compile(backend="eager")
    def step(batch):
        return look(), batch.sin()

    step(torch.ones(4))
    search()
    n_frames = torch._dynamo.utils.counters["frames"]["total"]
    holders, _ = step(torch.ones(4))
    assert "kept" in [holder.path for holder in holders], holders
    n_seen = torch._dynamo.utils.counters["frames"]["total"] - n_frames
    assert n_seen <= 3, n_seen
    del kept


# Limits


def check_limit_on_time():
    rows = [[] for _ in range(100_000)]
    rows[-1].append([[make()]])
    _holder_search.MAX_SECONDS = 0
    holders = search()
    assert holders.is_partial
    assert "could not see everything" in repr(holders), holders
    assert [holder.kind for holder in holders] in ([], ["native"]), holders


def check_limit_on_memory():
    near = make_many(2)
    far = [[[[[] for _ in range(500_000)]]]]
    _holder_search.MAX_BYTES = 24 << 20
    assert search().is_partial
    with freeing("near", "container", 2):
        near.clear()
    del far


def check_long_and_hostile_keys():
    long = {"k" * 1_000_000: make()}
    hostile = {"\x1b[m\n']\0\ud800\u202e": make()}
    huge = {10**5000: make()}
    expected = [f"long['{'k' * 37}...']", "hostile['??m??????']", "huge[*]"]
    assert sorted(search_unnoticed()) == sorted(expected), search()
    del long, hostile, huge


def check_deep_nesting():
    nested = make()
    for depth in range(100_000):
        nested = {"left" if depth % 2 else "right": nested}
    (holder,) = search()
    assert holder.path.startswith("nested['left']['right']"), holder
    assert len(holder.path) <= _holder_paths.MAX_PATH_LENGTH
    assert holder.retained_bytes == SIZE


def check_more_holders_than_get_a_name():
    for index in range(300):
        globals()[f"tensor{index}"] = torch.empty(1024, device=DEVICE)
    holders = search()
    assert holders[-1].kind == "other", holders[-1]
    assert sum(holder.bytes for holder in holders) == 300 * 4096


if __name__ == "__main__":
    main()
