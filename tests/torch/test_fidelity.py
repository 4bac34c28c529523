"""A recording says what PyTorch's own history and statistics say."""

import pickle
import struct

import recordings
import tap
from harness import MIB, reported
from recording_case import Recording, RecordingCase, said

BESIDE_HISTORY = """
import features
{settings}
whyoom.start()
torch.cuda.memory._record_memory_history(stacks="python")
{work}
torch.cuda.memory._dump_snapshot("theirs.pickle")
report(path=whyoom.stop(), totals=totals(), version=torch.__version__)
"""

EVERY_FEATURE = """
trainers = [Trainer(f"cuda:{device}", width=256) for device in range(2)]
for trainer in trainers:
    trainer.train(2)
features.training()
features.pending_free()
features.expandable()
survive_oom("cuda:1")
with torch.cuda.stream(torch.cuda.Stream()):
    on_side_stream = [allocate(size) for size in (1, 513, MIB + 1, 11 * MIB + 3, 19 * MIB + 5)]
features.graph_pool()
still_pending = allocate(3 * MIB)
still_pending.record_stream(torch.cuda.Stream())
del still_pending
"""

PRIVATE_POOL_OOM = """
graph = torch.cuda.CUDAGraph()
{before}
with torch.cuda.graph(graph):
    allocate(6000 * MIB).zero_()
{after}
with contextlib.suppress(torch.cuda.OutOfMemoryError):
    allocate(3000 * MIB)
report(version=torch.__version__)
"""


def has_pools_in_events(facts):
    return tuple(map(int, facts["version"].split(".")[:2])) >= (2, 8)


def describe_event(event):
    # For an instruction without a line, PyTorch gives Python's -1 as an unsigned number.
    frames = [(f["filename"], f["name"], f["line"] % 2**64) for f in event["frames"]]
    address = event.get("addr", event.get("device_free"))
    return (event["action"], address, event["size"], event["stream"], frames)


def describe_trace(trace):
    return [describe_event(event) for event in trace if event["action"] != "snapshot"]


def describe_segments(snapshot):
    keys = ("device", "address", "total_size", "stream", "segment_type", "is_expandable")
    segments = {}
    for segment in snapshot["segments"]:
        live = [block for block in segment["blocks"] if block["state"] != "inactive"]
        blocks = [(b["address"], b["size"], b["requested_size"], b["state"]) for b in live]
        segments[tuple(segment[key] for key in keys)] = blocks
    return segments


def private_pools(snapshot):
    pools = {s["address"]: tuple(s.get("segment_pool_id", (0, 0))) for s in snapshot["segments"]}
    return {address: pool for address, pool in pools.items() if pool != (0, 0)}


def payloads(data, link):
    while link != 0:
        start = link % (1 << 24) * recordings.CHUNK_SIZE
        link, used = struct.unpack_from("<8xQQ", data, start)
        yield data[start + 32 : start + 32 + used]


def threads_by_size(path):
    """The thread of each allocation. Only the viewer shows it, so this reads the file itself."""
    data = path.read_bytes()
    symbols_link, events_link = struct.unpack_from("<32xQ16xQ", data)
    symbols = b"".join(payloads(data, symbols_link))
    names = [None]
    threads_of_origins = [None]
    while symbols:
        kind, size = struct.unpack_from("<II", symbols)
        if kind == recordings.THREAD:
            names.append(symbols[8 : 8 + size].decode())
        if kind == recordings.ORIGIN:
            threads_of_origins += struct.unpack_from("<H", symbols, 8 + 34)
        symbols = symbols[8 + size + -size % 8 :]
    records = struct.iter_unpack("<B3xI8xI12x", b"".join(payloads(data, events_link)))
    return {
        size: names[threads_of_origins[origin]]
        for kind, origin, size in records
        if kind == recordings.ALLOC | recordings.DESCRIBED
    }


class BesideHistory(RecordingCase):
    def compare(self, work, settings=""):
        """Returns PyTorch's snapshot, ours and the job's report."""
        done = self.run_lines(BESIDE_HISTORY.format(work=work, settings=settings))
        facts = reported(done)
        recording = Recording(facts["path"])
        theirs = pickle.loads((self.folder / "theirs.pickle").read_bytes())
        ours = recording.snapshot

        self.assertEqual(said(done), [])
        self.assertEqual(len(ours["device_traces"]), len(theirs["device_traces"]))
        for device, trace in enumerate(theirs["device_traces"]):
            expected = describe_trace(trace)
            found = describe_trace(ours["device_traces"][device])
            for number, pair in enumerate(zip(found, expected, strict=True)):
                self.assertEqual(*pair, f"GPU {device}, event {number}")
        self.assertEqual(describe_segments(ours), describe_segments(theirs))
        self.assert_totals(recording, facts["totals"])
        self.assertFalse(any(d["peak_allocated_is_estimate"] for d in recording.devices.values()))
        return theirs, ours, facts

    def assert_actions(self, snapshot, *actions):
        found = {event["action"] for trace in snapshot["device_traces"] for event in trace}
        self.assertLessEqual({"alloc", "free_requested", "free_completed", "oom", *actions}, found)

    def test_two_devices_with_streams_graphs_and_an_oom(self):
        theirs, _, _ = self.compare(EVERY_FEATURE)
        self.assert_actions(theirs, "segment_alloc", "segment_free")
        blocks = [block for blocks in describe_segments(theirs).values() for block in blocks]
        self.assertIn("active_pending_free", [state for *_, state in blocks])
        self.assertTrue(any(size - requested > 512 for _, size, requested, _ in blocks))

    def test_expandable_segments(self):
        settings = "torch.cuda.memory._set_allocator_settings('expandable_segments:True')"
        theirs, _, _ = self.compare(EVERY_FEATURE, settings)
        self.assert_actions(theirs, "segment_map", "segment_unmap")

    def test_rounded_sizes_and_unsplit_blocks(self):
        options = "roundup_power2_divisions:4,max_split_size_mb:32"
        self.compare(EVERY_FEATURE, f"torch.cuda.memory._set_allocator_settings('{options}')")

    def test_retries_and_a_memory_fraction(self):
        options = "garbage_collection_threshold:0.5,release_lock_on_cudamalloc:True"
        theirs, _, _ = self.compare(
            """
allocate(1, "cuda:1")
torch.cuda.set_per_process_memory_fraction(0.1)
for size in range(100, 900, 50):
    with contextlib.suppress(torch.cuda.OutOfMemoryError):
        allocate(size * MIB).record_stream(torch.cuda.Stream())
""",
            f"torch.cuda.memory._set_allocator_settings('{options}')",
        )
        self.assert_actions(theirs, "segment_free")

    def test_stacks_through_generators_checkpoints_and_compiled_code(self):
        self.compare("""
import asyncio
from torch.utils.checkpoint import checkpoint

def generate():
    yield allocate(1001, "cuda:1")
    yield from [allocate(size) for size in (1002, 1003)]

async def wait():
    await asyncio.sleep(0)
    return list(generate())

asyncio.run(wait())
for number in range(50):
    exec("\\n" * number + "allocate(1004)")
layer = torch.nn.Linear(8, 8, device="cuda")
inputs = torch.ones(8, device="cuda", requires_grad=True)
checkpoint(layer, inputs, use_reentrant=False).sum().backward()
torch.compile(lambda tensor: layer(tensor).relu(), backend="eager")(inputs)
""")

    def test_private_pools(self):
        theirs, ours, facts = self.compare("""
elsewhere = allocate(MIB, "cuda:1")
pool = torch.cuda.MemPool()
with torch.cuda.use_mem_pool(pool):
    in_pool = allocate(2 * MIB)
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    in_graph = in_pool + 1
""")
        self.assertEqual(len(set(private_pools(theirs).values())), 2)
        expected = private_pools(theirs) if has_pools_in_events(facts) else {}
        self.assertEqual(private_pools(ours), expected)


class PrivatePoolCause(RecordingCase):
    def cause(self):
        return self.only_recording().explanation["ooms"][0]["cause"]

    def test_pool_made_during_the_recording(self):
        done = self.run_lines(PRIVATE_POOL_OOM.format(before="whyoom.start()", after=""))
        if not has_pools_in_events(reported(done)):
            self.skipTest("before 2.8, PyTorch's events name no pool")
        self.assertEqual(self.cause(), "private_pool")

    def test_pool_made_before_the_recording(self):
        self.run_lines(PRIVATE_POOL_OOM.format(before="", after="whyoom.start()"))
        self.assertEqual(self.cause(), "private_pool")


class LateStart(RecordingCase):
    def test_in_mid_run(self):
        done = self.run_lines("""
            trainers = [Trainer(f"cuda:{device}") for device in range(2)]
            trainers[0].train(2)
            pending = allocate(5 * MIB)
            pending.record_stream(torch.cuda.Stream())
            del pending
            for device in range(2):
                torch.cuda.reset_peak_memory_stats(device)
            whyoom.start()
            for trainer in trainers:
                trainer.train(2)
            report(totals=totals(), path=whyoom.stop())
        """)
        self.assert_totals(self.only_recording(), reported(done)["totals"])

    def test_while_other_threads_allocate(self):
        done = self.run_lines("""
            sys.setswitchinterval(1e-4)
            churns = [Churn(f"cuda:{number % 2}") for number in range(3)]
            rounds = []
            for _ in range(20):
                with repeating(*churns):
                    whyoom.start()
                rounds.append({"totals": totals(), "path": whyoom.stop()})
            report(rounds=rounds)
        """)
        self.assertEqual(said(done), [])
        for facts in reported(done)["rounds"]:
            finals = [
                {name: size for name, size in figures.items() if name.startswith("final")}
                for figures in facts["totals"]
            ]
            recording = Recording(facts["path"])
            self.assert_totals(recording, finals)
            self.assertLessEqual(set(recording.warnings), {"starts_mid_run"})


class Folding(RecordingCase):
    def test_totals_stay_exact_and_a_slow_leak_is_named(self):
        done = self.run_lines("""
            whyoom.start(max_size="1MiB")
            trainers = [Trainer(f"cuda:{device}", layers=1) for device in range(2)]
            allocate(900 * MIB, "cuda:1")
            kept = []
            for _ in range(100):
                for trainer in trainers:
                    trainer.step()
                kept.append(allocate(MIB + 1))
            report(totals=totals(), path=whyoom.stop())
        """)
        recording = self.only_recording()
        self.assertLessEqual(recording.path.stat().st_size, MIB)
        self.assertIn("history_thinned", recording.warnings)
        self.assert_totals(recording, reported(done)["totals"])
        (leak,) = recording.explanation["leaks"]
        self.assertEqual(leak["bytes_per_step"], MIB + 1)


class Threads(RecordingCase):
    def test_each_allocation_names_its_thread(self):
        done = self.run_lines("""
            whyoom.start()
            allocate(1001)
            worker = threading.Thread(target=allocate, args=[1002])
            worker.start()
            worker.join()
            weight = torch.ones(1, device="cuda:1", requires_grad=True)
            weight.register_hook(lambda gradient: gradient * allocate(1003, "cuda:1").numel())
            weight.sum().backward()
            report(main=os.getpid(), worker=worker.native_id)
        """)
        facts = reported(done)
        threads = threads_by_size(self.only_recording().path)
        self.assertRegex(threads[1001], rf" \({facts['main']}\)$")
        self.assertRegex(threads[1002], rf" \({facts['worker']}\)$")
        self.assertRegex(threads[1003], "^pt_autograd_1 ")


class Samples(RecordingCase):
    def test_reconcile_with_the_driver(self):
        done = self.run_lines("""
            whyoom.start()
            kept = allocate(100 * MIB, "cuda:1")
            outside = ctypes.c_void_p()
            with torch.cuda.device(1):
                driver = ctypes.CDLL("libcuda.so.1")
                assert driver.cudaMalloc(ctypes.byref(outside), ctypes.c_size_t(64 * MIB)) == 0
            whyoom.stop()
            free, total = torch.cuda.mem_get_info(1)
            report(used=total - free, total=total, made=driver.standin_contexts_created_by_retain())
        """)
        facts = reported(done)
        devices = self.only_recording().devices
        self.assertEqual(list(devices), [1])
        self.assertEqual(devices[1]["device_total_bytes"], facts["total"])
        self.assertEqual(devices[1]["outside_bytes"], (300 + 64) * MIB)
        self.assertEqual(devices[1]["outside_bytes"] + 100 * MIB, facts["used"])
        self.assertEqual(facts["made"], 0)


if __name__ == "__main__":
    tap.main()
