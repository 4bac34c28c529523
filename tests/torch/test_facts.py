"""What a recording says of each block, and that finding it out leaves the job as it is."""

import itertools
import json
import signal
import unittest

import tap
from harness import IS_OLD, JOBS, PYTHON, STANDIN, reported
from recording_case import RUN, Recording, RecordingCase, said, succeed

MODEL = """
from torch import nn

class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.up = nn.Linear(64, 96, bias=False)
        self.down = nn.Linear(96, 64, bias=False)
        self.register_buffer("scale", torch.ones(64))

    def forward(self, x):
        hidden = self.up(x).tanh()
        return self.down(hidden) * self.scale

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([Block(), Block()])

    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
        return x

def batch(rows=10):
    return torch.ones(rows, 64, device="cuda")

def train(model, optimizer, steps):
    for _ in range(steps):
        optimizer.zero_grad()
        model(batch()).sum().backward()
        optimizer.step()
"""
WEIGHTS = {f"layers.{i}.{part}.weight" for i in range(2) for part in ("up", "down")}
WEIGHT_BYTES = 64 * 96 * 4


def names_of(blocks, role):
    return {block["name"] for block in blocks if block["role"] == role}


def pick(block, *keys):
    return tuple(block[key] for key in keys)


class FactsCase(RecordingCase):
    def write_lines(self, lines):
        self.write_job(lines)
        return super().write_lines(MODEL + (self.folder / "job.py").read_text())

    def record(self, lines, status=0):
        done = self.run_lines(lines, status)
        self.assertEqual(said(done), [])
        return self.only_recording()

    def allocations(self, recording):
        """The facts of every allocation, as an exported pickle has them."""
        trace = recording.snapshot["device_traces"][0]
        return [event["whyoom"] for event in trace if event["action"] == "alloc"]


class Shapes(FactsCase):
    def test_each_way_of_making_a_tensor(self):
        recording = self.record(
            """
            whyoom.start()
            plain = torch.empty(3, 5, 7, dtype=torch.bfloat16, device="cuda")
            strided = torch.empty_strided((4, 6), (1, 4), dtype=torch.int64, device="cuda")
            resized = torch.empty(0, dtype=torch.float16, device="cuda").resize_(9, 11)
            scalar = torch.empty((), dtype=torch.bool, device="cuda")
            storage = torch.UntypedStorage(777, device="cuda")
            """
        )
        found = {block["bytes"]: pick(block, "shape", "dtype") for block in recording.blocks()}
        expected = {
            210: ([3, 5, 7], "bfloat16"),
            192: ([4, 6], "int64"),
            198: ([9, 11], "float16"),
            1: ([], "bool"),
            777: (None, None),
        }
        self.assertEqual(found, expected)
        self.assertIsNone(recording.block_of_size(777)["role"])

    def test_on_the_cpu(self):
        recording = self.record(
            """
            whyoom.start()
            model = Net()
            model(torch.ones(10, 64)).sum().backward()
            """
        )
        gradients = [block for block in recording.blocks() if block["role"] == "gradients"]
        self.assertEqual({block["name"] for block in gradients}, WEIGHTS)
        lines = {block["source"] for block in gradients}
        self.assertEqual(
            lines, {"hidden = self.up(x).tanh()", "return self.down(hidden) * self.scale"}
        )
        self.assertEqual({block["dtype"] for block in gradients}, {"float32"})

    def test_the_request_that_fails(self):
        recording = self.record(
            """
            whyoom.start()
            model = Net().cuda()
            huge = (1 << 20, 1 << 20, 3)
            model.layers[1].up.register_forward_hook(lambda *_: torch.empty(huge, device="cuda"))
            model(batch(13))
            """,
            status=1,
        )
        (oom,) = recording.explanation["ooms"]
        expected = ([1 << 20, 1 << 20, 3], "float32", "layers.1.up", "forward")
        self.assertEqual(pick(oom, "shape", "dtype", "module", "phase"), expected)
        text = succeed("explain", "--verbose", recording.path)
        self.assertIn("Module: layers.1.up (Linear)", text)
        self.assertIn("inputs: args[0] [13, 64] float32", text)

    def test_each_steps_inputs(self):
        recording = self.record(
            """
            whyoom.start()
            model = Net().cuda()
            optimizer = torch.optim.SGD(model.parameters())
            for rows in (10, 10, 30, 20):
                nn.MSELoss()(model(x=batch(rows)), batch(rows)).backward()
                optimizer.step()
            """
        )
        calls = recording.explanation["devices"][0]["inputs"]
        found = [(call["step"], *pick(call["tensors"][0], "name", "shape")) for call in calls]
        self.assertEqual(found, [(1, "x", [10, 64]), (3, "x", [30, 64]), (4, "x", [20, 64])])

    def test_inputs_of_very_short_calls_are_right_or_unknown(self):
        recording = self.record(
            """
            whyoom.start()
            model = Net().cuda()
            inputs = {rows: batch(rows) for rows in (10, 20, 30)}
            with torch.no_grad():
                for turn in range(3000):
                    model(inputs[20 if turn % 100 == 99 else 10])
                model.layers[1].register_forward_hook(lambda *_: allocate(1 << 50))
                model(inputs[30])
            """,
            status=1,
        )
        self.assertIn(
            "inputs: args[0] [30, 64] float32", succeed("explain", "--verbose", recording.path)
        )
        trace = recording.snapshot["device_traces"][0]
        calls = recording.explanation["devices"][0]["inputs"]
        for call, following in itertools.pairwise(calls):
            # The events of a call's first operator come before its inputs are read.
            events = trace[call["event"] : following["event"] - 4]
            shapes = {each["whyoom"].get("shape") for each in events if each["action"] == "alloc"}
            rows = {json.loads(shape)[0] for shape in shapes - {None}}
            for tensor in call["tensors"]:
                self.assertEqual(rows, {tensor["shape"][0]})


class Modules(FactsCase):
    def test_paths_and_classes(self):
        recording = self.record(
            """
            whyoom.start()
            output = Net().cuda()(batch())
            """
        )
        made = [each for each in self.allocations(recording) if "role" not in each]
        found = [pick(each, "module", "module_class") for each in made if "module" in each]
        first = [("layers.0.up", "Linear"), ("layers.0", "Block"), ("layers.0.down", "Linear")]
        self.assertEqual(found[:3], first)
        self.assertEqual(found[-1], ("layers.1", "Block"))

    def test_layers_fold_and_groups_add_up(self):
        recording = self.record(
            """
            whyoom.start()
            model = Net().cuda()
            optimizer = torch.optim.Adam(model.parameters())
            train(model, optimizer, 3)
            """
        )
        top = recording.top("--at", "end", "--by", "module", "--by", "role")
        (down,) = (group for group in top["groups"] if group["module"] == "layers.*.down")
        roles = {group["role"]: group["bytes"] for group in down["groups"]}
        expected = {"parameters": 2, "gradients": 2, "optimizer_state": 4}
        for role, count in expected.items():
            self.assertEqual(roles[role], count * WEIGHT_BYTES)
        self.assertEqual(sum(roles.values()), down["bytes"])
        self.assertEqual(sum(group["bytes"] for group in top["groups"]), top["total_bytes"])

    def test_two_models_with_the_same_names(self):
        recording = self.record(
            """
            whyoom.start()
            first, second = Net().cuda(), Net().cuda()
            second(batch())
            """
        )
        expected = WEIGHTS | {f"Net.{name}" for name in WEIGHTS}
        self.assertEqual(names_of(recording.blocks(), "parameters"), expected)

    def test_models_that_come_and_go(self):
        recording = self.record(
            """
            whyoom.start()
            for name in "abc":
                model = nn.ModuleDict({name: Block()}).cuda()
                model[name](batch())
                del model
            """
        )
        modules = [each.get("module") for each in self.allocations(recording) if "role" not in each]
        self.assertEqual(
            [path for path in modules if path and "up" in path], ["a.up", "b.up", "c.up"]
        )

    def test_in_another_thread(self):
        recording = self.record(
            """
            whyoom.start()
            model = Net().cuda()
            outputs = []
            thread = threading.Thread(target=lambda: outputs.append(model(batch(7))))
            thread.start()
            thread.join()
            """
        )
        saved = [block for block in recording.blocks() if block["shape"] == [7, 96]]
        self.assertEqual({block["module"] for block in saved}, {"layers.0", "layers.1"})


class Backward(FactsCase):
    def backward_facts(self, wrap):
        recording = self.record(
            f"""
            from torch.utils.checkpoint import checkpoint
            whyoom.start()
            model = Net().cuda()
            x = batch().requires_grad_()
            for layer in model.layers:
                x = {wrap}
            x.sum().backward()
            """
        )
        gradients = [block for block in recording.blocks() if block["role"] == "gradients"]
        self.assertEqual({block["name"] for block in gradients}, WEIGHTS)
        for block in gradients:
            line = "hidden = self.up" if ".up." in block["name"] else "return self.down"
            expected = ("MmBackward0", "backward", "forward_line", self.line_of(line))
            self.assertEqual(pick(block, "autograd_node", "phase", "site_kind", "line"), expected)
        facts = self.allocations(recording)
        tanh = [each["module"] for each in facts if each.get("autograd_node") == "TanhBackward0"]
        self.assertEqual(tanh, ["layers.1", "layers.0"])
        self.assertNotIn("evaluation", {each.get("phase") for each in facts})

    def test_plain(self):
        self.backward_facts("layer(x)")

    def test_checkpointing(self):
        self.backward_facts("checkpoint(layer, x, use_reentrant=False)")

    def test_reentrant_checkpointing(self):
        self.backward_facts("checkpoint(layer, x, use_reentrant=True)")

    def test_a_function_in_python(self):
        recording = self.record(
            """
            kept = []
            class Double(torch.autograd.Function):
                @staticmethod
                def forward(context, x):
                    return x * 2
                @staticmethod
                def backward(context, gradient):
                    kept.append(allocate(1234))
                    return gradient
            whyoom.start()
            Double.apply(batch().requires_grad_()).sum().backward()
            """
        )
        block = recording.block_of_size(1234)
        self.assertEqual(pick(block, "autograd_node", "phase"), ("DoubleBackward", "backward"))


class Phases(FactsCase):
    def test_training_and_evaluation(self):
        recording = self.record(
            """
            whyoom.start()
            model = Net().cuda()
            optimizer = torch.optim.Adam(model.parameters())
            train(model, optimizer, 1)
            held_out, later = batch(11), batch(12)
            with torch.no_grad():
                evaluated = model(held_out)
            trained = model(later)
            """
        )
        blocks = recording.blocks()
        found = {(block["role"], block["phase"], block["grad_mode"]) for block in blocks}
        expected = {
            ("parameters", "load", False),
            ("buffers", "load", True),
            ("gradients", "backward", False),
            ("optimizer_state", "optimizer", False),
            ("inputs", "other", True),
            ("activations", "evaluation", False),
            ("activations", "forward", True),
        }
        self.assertEqual({each for each in found if each[0] != "workspaces"}, expected)

    def test_a_function_is_not_judged_by_its_name(self):
        answers = set()
        for name in ("feed", "forward", "backward", "step", "closure"):
            self.run_lines(
                f"""
                whyoom.start("{name}")
                kept = []
                def {name}():
                    for _ in range(40):
                        kept.append(allocate(64 * MIB))
                {name}()
                """,
                status=1,
                STANDIN_CAPACITY_MIB=2048,
            )
            (oom,) = self.only_recording(name).explanation["ooms"]
            answers.add(pick(oom, "cause", "phase", "leaked_bytes"))
        self.assertEqual([answer[:2] for answer in answers], [("leak", "other")])


class Roles(FactsCase):
    def test_older_than_the_recording(self):
        recording = self.record(
            """
            model = Net().cuda()
            model.layers[0].up.weight.requires_grad_(False)
            optimizer = torch.optim.Adam(model.parameters())
            train(model, optimizer, 1)
            whyoom.start()
            os.kill(os.getpid(), 9)
            """,
            status=-signal.SIGKILL,
        )
        blocks = recording.blocks()
        trained = WEIGHTS - {"layers.0.up.weight"}
        states = {f"{name}.{key}" for name in trained for key in ("exp_avg", "exp_avg_sq")}
        self.assertEqual(names_of(blocks, "parameters"), WEIGHTS)
        self.assertEqual(names_of(blocks, "gradients"), trained)
        self.assertEqual(names_of(blocks, "optimizer_state"), states)
        (frozen,) = (block for block in blocks if block["name"] == "layers.0.up.weight")
        self.assertEqual(pick(frozen, "shape", "module"), ([96, 64], "layers.0.up"))

    def test_an_older_gradient_keeps_its_name_once_freed(self):
        recording = self.record(
            """
            model = Net().cuda()
            model(batch()).sum().backward()
            whyoom.start()
            marker = allocate(1)
            model.zero_grad()
            """
        )
        self.assertEqual(names_of(recording.blocks(0), "gradients"), WEIGHTS)
        self.assertEqual(names_of(recording.blocks(), "gradients"), set())

    def test_parameters_outside_any_module(self):
        recording = self.record(
            """
            whyoom.start()
            weight = torch.ones(64, 33, device="cuda", requires_grad=True)
            optimizer = torch.optim.SGD([weight], momentum=0.9)
            train(lambda x: x @ weight, optimizer, 3)
            """
        )
        found = {pick(block, "role", "name") for block in recording.blocks() if block["name"]}
        name = "param_groups[0][0]"
        state = ("optimizer_state", f"{name}.momentum_buffer")
        self.assertEqual(found, {("parameters", name), ("gradients", name), state})

    def test_a_checkpoint_left_on_the_gpu_is_no_parameter(self):
        recording = self.record(
            """
            torch.save(Net().state_dict(), "weights.pt")
            whyoom.start()
            model = Net().cuda()
            loaded = torch.load("weights.pt", map_location="cuda", weights_only=True)
            model.load_state_dict(loaded)
            model(batch())
            """
        )
        roles = recording.top("--at", "end")["roles"]
        self.assertEqual(roles["parameters"], 4 * WEIGHT_BYTES)
        self.assertEqual(roles["unknown"], 4 * WEIGHT_BYTES + 2 * 64 * 4)

    def test_distributed_data_parallel(self):
        torchrun = [PYTHON, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
        rendezvous = ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0"]
        job = ["--local-addr", "127.0.0.1", JOBS / "data_parallel.py"]
        self.run_command([*RUN, "--", *torchrun, *rendezvous, *job])
        found = json.loads((self.folder / "rank-0.json").read_text())
        (path,) = self.folder.glob("rank0-*.whyoom")
        blocks = Recording(path).blocks("peak")
        self.assertEqual(
            names_of(blocks, "parameters"), {"0.weight", "0.bias", "2.weight", "2.bias"}
        )
        buckets = sum(block["bytes"] for block in blocks if block["role"] == "communication")
        self.assertGreaterEqual(buckets, found["buckets"])


class Labels(FactsCase):
    def test_ranges(self):
        recording = self.record(
            """
            whyoom.start()
            with torch.profiler.record_function("epoch 7"):
                outer = allocate(1001)
                with whyoom.annotate("inner"):
                    inner = allocate(1002)
            outside = allocate(1003)
            """
        )
        top = recording.top("--at", "end", "--by", "label")
        found = {group["value"]: group["bytes"] for group in top["groups"]}
        self.assertEqual(found, {"epoch": 1001, "inner": 1002, None: 1003})
        self.assertIn(("START", "epoch 7"), recording.ranges)

    @unittest.skipIf(IS_OLD, "PyTorch 2.5 has no memory metadata")
    def test_metadata_and_annotations(self):
        done = self.run_lines(
            """
            whyoom.start()
            torch.cuda.memory._set_memory_metadata("a text too long to lie in the string itself")
            long = allocate(1001)
            torch.cuda.memory._set_memory_metadata("short")
            short = allocate(1002)
            torch.cuda.memory._set_memory_metadata("")
            can_annotate = hasattr(torch.cuda.memory, "_annotate_tensor")
            if can_annotate:
                torch.cuda.memory._annotate_tensor(short, "saved")
            report(can_annotate=can_annotate)
            """
        )
        recording = self.only_recording()
        self.assertTrue(recording.block_of_size(1001)["user_metadata"].endswith("string itself"))
        expected = ("short", ["saved"] if reported(done)["can_annotate"] else [])
        self.assertEqual(
            pick(recording.block_of_size(1002), "user_metadata", "annotations"), expected
        )

    def test_operators_only_on_request(self):
        for wanted in (False, True):
            self.run_lines(
                f"""
                whyoom.start("{wanted}", operators={wanted})
                output = nn.functional.linear(batch(9), torch.ones(5, 64, device="cuda"))
                """
            )
            block = self.only_recording(str(wanted)).block_of_size(9 * 5 * 4)
            self.assertEqual(block["operator"], "aten::linear" if wanted else None)

    def test_pinned_memory(self):
        recording = self.record(
            """
            whyoom.start()
            allocate(1).item()
            pinned = torch.empty(1024, 256, pin_memory=True)
            """
        )
        (block,) = recording.blocks("end", "--device", "pinned")
        expected = (1 << 20, [1024, 256], self.line_of("pinned ="))
        self.assertEqual(pick(block, "bytes", "shape", "line"), expected)
        self.assertEqual([device["kind"] for device in recording.explanation["devices"]], ["gpu"])

    def test_what_inductor_compiled(self):
        for name in ("libcuda.so", "libcuda.so.1"):
            (self.folder / name).symlink_to(STANDIN)
        self.run_job(
            JOBS / "compiled.py",
            launcher=[*RUN, "--"],
            TRITON_LIBCUDA_PATH=self.folder,
            TRITON_CACHE_DIR=self.folder / "triton",
            TORCHINDUCTOR_CACHE_DIR=self.folder / "inductor",
            TORCHINDUCTOR_COMPILE_THREADS=1,
        )
        blocks = self.only_recording().blocks("peak")
        self.assertEqual(
            names_of(blocks, "parameters"), {"0.weight", "0.bias", "2.weight", "2.bias"}
        )
        gradients = [block for block in blocks if block["role"] == "gradients"]
        self.assertGreater(len(gradients), 0)
        for block in gradients:
            self.assertEqual(block["autograd_node"], "CompiledFunctionBackward")
            self.assertRegex(block["label"], r"^Backward of compiled\.py:\d+ step$")
            self.assertRegex(block["compile_context"], r"^torch\.compile\(")


class Source(FactsCase):
    JOB = """
        secret = "not on any stack"
        whyoom.start({})
        model = Net().cuda()
        """

    def lines_in(self, recording):
        return [text for _, _, text in recording.snapshot.get("whyoom", {}).get("source", [])]

    def test_the_users_whole_and_a_librarys_by_the_line(self):
        recording = self.record(self.JOB.format(""))
        text = (self.folder / "job.py").read_text()
        (self.folder / "job.py").unlink()
        lines = recording.snapshot["whyoom"]["source"]
        self.assertEqual([line for file, _, line in lines if "job.py" in file], text.splitlines())
        self.assertIn(len([line for line in lines if line[0].endswith("module.py")]), range(2, 10))

    def test_left_out_on_request(self):
        recording = self.record(self.JOB.format("source=False"))
        self.assertNotIn(b"Net().cuda()", recording.path.read_bytes())
        self.assertEqual(self.lines_in(recording), [])

    def test_left_out_of_exports(self):
        recording = self.record(self.JOB.format(""))
        for option, is_there in (("--device=0", True), ("--redact", False), ("--no-source", False)):
            succeed("export", recording.path, option, "-o", self.folder / "out.pickle")
            content = (self.folder / "out.pickle").read_bytes()
            self.assertEqual(b"not on any stack" in content, is_there, option)

    def test_a_file_that_has_changed_is_left_out(self):
        recording = self.record(
            """
            import time
            os.utime(__file__, (time.time() + 60,) * 2)
            whyoom.start()
            kept = allocate(1001)
            """
        )
        self.assertNotIn("kept = allocate(1001)", self.lines_in(recording))


class Survival(FactsCase):
    def test_thinning_and_a_kill(self):
        recording = self.record(
            """
            whyoom.start(max_size="1MiB")
            model = Net().cuda()
            optimizer = torch.optim.Adam(model.parameters())
            train(model, optimizer, 2)
            model(batch(50_000))
            train(model, optimizer, 1500)
            os.kill(os.getpid(), 9)
            """,
            status=-signal.SIGKILL,
        )
        self.assertIn("history_thinned", recording.warnings)
        for at in ("peak", "end"):
            blocks = recording.blocks(at)
            self.assertEqual(names_of(blocks, "parameters"), WEIGHTS)
            self.assertEqual(names_of(blocks, "gradients"), WEIGHTS)
            self.assertEqual(len(names_of(blocks, "optimizer_state")), 8)
        largest = recording.blocks("peak")[0]
        expected = ([50_000, 96], "layers.0", "activations", "hidden = self.up(x).tanh()")
        self.assertEqual(pick(largest, "shape", "module", "role", "source"), expected)
        calls = recording.explanation["devices"][0]["inputs"]
        self.assertIn([50_000, 64], [call["tensors"][0]["shape"] for call in calls])

    def test_export_to_a_pickle(self):
        recording = self.record(
            """
            older = Net().cuda()
            whyoom.start(operators=True)
            model = Net().cuda()
            train(model, torch.optim.Adam(model.parameters()), 3)
            del older
            """
        )
        copy = Recording(self.folder / "copy.pickle")
        succeed("export", recording.path, "-o", copy.path)
        for at in ("peak", "end"):
            expected = [{**block, "thread": None, "holder": None} for block in recording.blocks(at)]
            self.assertEqual(copy.blocks(at), expected)
        inputs = [
            each.explanation["devices"][0]["inputs"][0]["tensors"] for each in (recording, copy)
        ]
        self.assertEqual(*inputs)

    def test_a_hook_that_fails_loses_only_its_own_fact(self):
        done = self.run_lines(
            """
            whyoom._fact_hooks.NODE_POINTER_OFFSET = 8
            whyoom.start()
            model = Net().cuda()
            model(batch()).sum().backward()
            """
        )
        (complaint,) = said(done)
        self.assertIn("has no autograd nodes", complaint)
        recording = self.only_recording()
        self.assertIn("facts_missing", recording.warnings)
        gradients = [block for block in recording.blocks() if block["role"] == "gradients"]
        found = {pick(block, "autograd_node", "phase", "dtype") for block in gradients}
        self.assertEqual(found, {(None, "backward", "float32")})


class Harmless(FactsCase):
    def test_results_are_bit_identical(self):
        job = """
            import hashlib
            {}
            torch.manual_seed(0)
            model = nn.Sequential(Net(), nn.Dropout(), Net())
            optimizer = torch.optim.Adam(model.parameters())
            for _ in range(20):
                model(torch.randn(10, 64)).square().mean().backward()
                optimizer.step()
                optimizer.zero_grad()
            weights = b"".join(each.detach().numpy().tobytes() for each in model.parameters())
            report(weights=hashlib.sha256(weights).hexdigest())
            """
        plain = reported(self.run_lines(job.format("pass")))
        self.assertEqual(
            reported(self.run_lines(job.format("whyoom.start(operators=True)"))), plain
        )

    def test_no_tensor_lives_longer(self):
        job = """
            import gc
            gc.collect()
            gc.disable()
            torch.cuda.memory._record_memory_history(context=None)
            {}
            for _ in range(3):
                model = Net().cuda()
                optimizer = torch.optim.Adam(model.parameters())
                train(model, optimizer, 3)
                del model, optimizer
            trace = torch.cuda.memory._snapshot()["device_traces"][0]
            events = [event for event in trace if event["action"] != "snapshot"]
            report(trace=[(event["action"], event["size"]) for event in events])
            """
        plain = reported(self.run_lines(job.format("pass")))
        self.assertEqual(reported(self.run_lines(job.format("whyoom.start()"))), plain)

    def test_none_of_the_jobs_code_runs(self):
        job = """
            calls = []
            class Loud(nn.Parameter):
                @classmethod
                def __torch_function__(cls, function, types, arguments=(), keywords=None):
                    calls.append(function.__name__)
                    with torch._C.DisableTorchFunctionSubclass():
                        return function(*arguments, **(keywords or dict()))
            class Nosy(Block):
                def __getattribute__(self, name):
                    calls.append(name)
                    return super().__getattribute__(name)
            class Watchful(torch.utils._python_dispatch.TorchDispatchMode):
                def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
                    calls.append(str(function))
                    return function(*arguments, **(keywords or dict()))
            model = Nosy().cuda()
            model.up.weight = Loud(model.up.weight.data)
            with Watchful():
                {}
                train(model, torch.optim.SGD(model.parameters()), 2)
                whyoom.stop()
            report(calls=calls)
            """
        plain = reported(self.run_lines(job.format("pass")))
        self.assertEqual(reported(self.run_lines(job.format("whyoom.start()"))), plain)
        self.assertIn("up.weight", names_of(self.only_recording().blocks(), "parameters"))

    def test_a_signal_handlers_exception_reaches_the_job(self):
        done = self.run_lines(
            """
            import functools, gc, signal
            def time_out(*_):
                raise TimeoutError
            signal.signal(signal.SIGUSR1, time_out)
            whyoom.start()
            model = Net().cuda()
            # So the signal comes in the middle of a census.
            gc.get_objects = functools.partial(signal.raise_signal, signal.SIGUSR1)
            try:
                model(batch())
            except TimeoutError:
                report(is_caught=True)
            """
        )
        self.assertEqual((reported(done), said(done)), ({"is_caught": True}, []))

    def test_torch_compile_sees_nothing_new(self):
        job = """
            from torch._dynamo.utils import counters
            {}
            model = Net().cuda()
            model.layers[1].forward = torch.compiler.disable(model.layers[1].forward)
            compiled = torch.compile(model, backend="aot_eager")
            train(compiled, torch.optim.Adam(model.parameters()), 4)
            counts = {{key: dict(counters[key]) for key in ("frames", "stats")}}
            report(**counts, breaks=len(counters["graph_break"]))
            """
        plain = reported(self.run_lines(job.format("pass")))
        self.assertEqual(
            reported(self.run_lines(job.format("whyoom.start(operators=True)"))), plain
        )
        recording = self.only_recording()
        self.assertEqual(names_of(recording.blocks(), "parameters"), WEIGHTS)
        self.assertNotIn("eval_with_key", succeed("top", "--all", recording.path))


if __name__ == "__main__":
    tap.main()
