"""Chrome traces from torch.profiler."""

import gzip
import json
import random

import tap
from command import SHARED, summarise, whyoom
from pickles import BASE, MIB
from profiles import CPU, CUDA, HIP, call, memory, trace
from refusal import Case


def encode(value, **options):
    return json.dumps(value, **options).encode()


def run(command, value, *options):
    done = whyoom(command, "--json", *options, "-", stdin=encode(value), check=True)
    return json.loads(done.stdout)


def sites(events, *options):
    return {each["label"]: each["bytes"] for each in run("top", trace(events), *options)["groups"]}


def warning_codes(summary):
    return [warning["code"] for warning in summary["warnings"]]


def simple_job(device=(CUDA, 0)):
    """Peaks at 8 MiB in use and 22 MiB reserved."""
    return [
        call("aten::mm", 0, 100),
        memory(10, 3 * MIB, BASE, (3 * MIB, 20 * MIB), device),
        memory(20, 5 * MIB, BASE + 3 * MIB, (8 * MIB, 22 * MIB), device),
        memory(30, -3 * MIB, BASE, (5 * MIB, 22 * MIB), device),
        memory(40, 512, BASE, (5 * MIB + 512, 20 * MIB), device),
    ]


class Figures(Case):
    def assert_figures(self, source, **expected):
        (device,) = summarise(source if isinstance(source, bytes) else encode(source))["devices"]
        self.assertEqual({key: device[key] for key in expected}, expected)

    def assert_simple(self, source, **more):
        peaks = {"peak_allocated_bytes": 8 * MIB, "peak_reserved_bytes": 22 * MIB}
        finals = {"final_allocated_bytes": 5 * MIB + 512, "final_reserved_bytes": 20 * MIB}
        self.assert_figures(source, allocations=3, **peaks, **finals, **more)

    def test_cuda_and_rocm(self):
        for kind in (CUDA, HIP):
            job = trace(simple_job((kind, 3)))
            self.assert_simple(job, kind="gpu", device=3, peak_allocated_is_estimate=False)
            self.assertEqual(warning_codes(summarise(encode(job))), ["no_segments"])

    def test_cpu_beside_gpus(self):
        events = [memory(5, 7, BASE, (7, 0), (CPU, -1)), *simple_job(), *simple_job((CUDA, 1))]
        devices = summarise(encode(trace(events)))["devices"]
        peaks = [(each["kind"], each["device"], each["peak_allocated_bytes"]) for each in devices]
        self.assertEqual(peaks, [("gpu", 0, 8 * MIB), ("gpu", 1, 8 * MIB), ("cpu", -1, 7)])

    def test_unsorted_times(self):
        for seed in range(5):
            self.assert_simple(trace(random.Random(seed).sample(simple_job(), 5)))

    def test_fractions_of_a_microsecond_count(self):
        now = 1_419_247_333_291
        events = [memory(now + 0.002, -512, BASE), memory(now + 0.001, 512, BASE)]
        self.assert_figures(trace(events), final_allocated_bytes=0, peak_allocated_bytes=512)

    def test_layouts(self):
        self.assert_simple(encode(trace(simple_job()), sort_keys=True, indent=4))
        self.assert_simple(gzip.compress(b"\xef\xbb\xbf" + encode(trace(simple_job()))))
        self.assert_simple(simple_job())
        self.assert_simple(trace([each | {"ts": str(each["ts"])} for each in simple_job()]))

    def test_the_profilers_invalid_json(self):
        data = encode(trace(simple_job(), traceName="NAME"))
        data = data.replace(b"NAME", rb"C:\Users\me\log").replace(b"}}]", b"}},\n]")
        self.assert_simple(data.replace(b'"Input Dims"', b'"Description": , "a\tb\n"'))

    def test_without_addresses_or_totals(self):
        sizes = [512, 1024, 512, -512, -1024, -2048, 512]
        events = [memory(time, size) for time, size in enumerate(sizes, start=1)]
        self.assert_figures(trace(events), peak_allocated_bytes=4096, final_allocated_bytes=1024)

    def test_memory_older_than_the_trace(self):
        events = [
            memory(1, MIB, BASE, (11 * MIB, 20 * MIB)),
            memory(2, -4 * MIB, BASE + MIB, (7 * MIB, 20 * MIB)),
        ]
        self.assert_figures(
            trace(events), peak_allocated_bytes=11 * MIB, final_allocated_bytes=7 * MIB
        )
        self.assertEqual(sites(events), {"Before the trace": 10 * MIB, "No stack": MIB})

    def test_free_on_an_unseen_thread(self):
        events = [memory(1, 512, BASE, (512, MIB)), memory(2, 1024, BASE, (1024, MIB))]
        self.assert_figures(trace(events), peak_allocated_bytes=1024, final_allocated_bytes=1024)
        self.assertNotIn("trace_mismatch", warning_codes(summarise(encode(trace(events)))))

    def test_allocation_on_an_unseen_thread(self):
        events = [*simple_job(), memory(50, -512, BASE, (9 * MIB, 20 * MIB))]
        self.assertIn("trace_mismatch", warning_codes(summarise(encode(trace(events)))))

    def test_out_of_memory(self):
        oom = memory(50, 100 * MIB, None, (5 * MIB + 512, 20 * MIB), name="[OutOfMemory]")
        job = trace([*simple_job(), oom], deviceProperties=[{"id": 0, "totalGlobalMem": 64 * MIB}])
        (found,) = run("explain", job)["ooms"]
        self.assertEqual(found["cause"], "oversized_request")
        self.assertEqual(found["device_free_bytes"], 44 * MIB)
        self.assertEqual(found["reserved_bytes"], 20 * MIB)

    def test_impossible_numbers(self):
        self.assert_refused(encode(trace([memory(1, 2**60)])), "“Bytes” is not a whole number")
        self.assert_refused(encode(trace([memory(1, 8, device=(CUDA, 5000))])), "device 5000")

    def test_real_traces_match_the_profilers_own_totals(self):
        paths = list((SHARED / "snapshots" / "public").glob("chrome-*.json.gz"))
        if not paths:
            self.skipTest(f"{SHARED} has no traces")
        for path in paths:
            events = json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
            changes = [each["args"] for each in events if each["name"] == "[memory]"]
            for device in summarise(path)["devices"]:
                is_cpu = device["kind"] == "cpu"
                own = [each for each in changes if (each["Device Type"] == CPU) == is_cpu]
                for word in ("Allocated", "Reserved"):
                    totals = [each[f"Total {word}"] for each in own]
                    self.assertEqual(device[f"peak_{word.lower()}_bytes"], max(totals))
                    self.assertEqual(device[f"final_{word.lower()}_bytes"], totals[-1])


class Stacks(Case):
    def test_outermost_operator_of_the_same_thread(self):
        events = [
            call("aten::addmm", 10, 15),
            call("aten::linear", 10, 20),
            call("aten::relu", 21, 30),
            call("aten::other_thread", 0, 100, thread=2),
            call("gemm", 0, 100, "kernel"),
            memory(12, 1024, BASE),
            memory(25, 2048, BASE + MIB),
            memory(40, 512, BASE + 2 * MIB),
        ]
        self.assertEqual(sites(events), {"aten::relu": 2048, "aten::linear": 1024, "No stack": 512})

    def test_python_frames(self):
        names = ["train.py(7): main", "nn.Module: Net_0", "my net/model.py(12): forward"]
        names += ["torch/nn/modules/linear.py(124): forward", "torch/overrides.py(5): f"]
        names += ["<built-in function linear>"]
        events = [call(name, i, 20 - i, "python_function") for i, name in enumerate(names)]
        events += [call("aten::linear", 9, 11), memory(10, 512, BASE)]
        self.assertEqual(sites(events), {"model.py:12 forward": 512})

    def test_backward_thread(self):
        node = call("autograd::engine::evaluate_function: MulBackward0", 1, 9, thread=2)
        events = [node, call("aten::mul", 2, 8, thread=2), memory(5, 512, BASE, thread=2)]
        self.assertEqual(sites(events), {"MulBackward0": 512})

    def test_steps_and_leak(self):
        events = []
        for step in range(8):
            now = 100 * step
            events += [
                call(f"ProfilerStep#{step}", now, now + 99, "user_annotation"),
                call("aten::clone", now + 10, now + 20),
                memory(now + 15, MIB, BASE + step * MIB),
            ]
        explanation = run("explain", trace(events))
        (leak,) = explanation["leaks"]
        self.assertEqual((leak["label"], leak["bytes_per_step"]), ("aten::clone", MIB))
        self.assertEqual(explanation["devices"][0]["steps"], 8)


class RawTimeline(Case):
    START = 1_700_000_000_000_000_000
    ROWS = (
        (-1, 1, 4096, 0),
        (START, 2, 1024, 4),
        (START + 1000, 2, 1024, 3),
        # Two changes in place, of which one makes a gradient of a temporary.
        (START + 2000, 3, -4096, 0),
        (START + 2000, 3, 4096, 0),
        (START + 3000, 3, -1024, 3),
        (START + 3000, 3, 1024, 5),
        (START + 4000, 4, -1024, 4),
    )

    def summarise_rows(self, text):
        return json.loads(whyoom("summary", "--json", "-", stdin=text.encode()).stdout)

    def test_figures(self):
        [gpu] = self.summarise_rows(json.dumps(self.ROWS))["devices"]
        self.assertEqual(gpu["events"], 5)
        self.assertEqual(gpu["peak_allocated_bytes"], 6144)
        self.assertEqual(gpu["final_allocated_bytes"], 5120)

    def test_cut_off(self):
        summary = self.summarise_rows(json.dumps(self.ROWS)[:-5])
        self.assertIn("truncated", json.dumps(summary["warnings"]))
        self.assertEqual(summary["devices"][0]["final_allocated_bytes"], 6144)

    def test_a_pickle_has_the_same_figures(self):
        path = self.make_folder() / "x.pickle"
        for options in ([], ["--redact"]):
            whyoom("export", "-", "-o", path, *options, stdin=encode(self.ROWS), check=True)
            [gpu] = summarise(path)["devices"]
            self.assertEqual(gpu["peak_allocated_bytes"], 6144)
            self.assertEqual(gpu["final_allocated_bytes"], 5120)

    def test_bad_rows(self):
        for row in ([self.START, 2, 8, 8], [self.START, 5, 8, 0], [self.START, 2], "text", [[]]):
            self.assert_refused(json.dumps([*self.ROWS, row]).encode(), "a row of the memory")


if __name__ == "__main__":
    tap.main()
