"""`whyoom attach` on a real training job that knows nothing of Whyoom."""

import json
import os
import signal
import subprocess
import textwrap
from pathlib import Path

from attaching import ALLOW_TRACING, require_tracing
from command import summarise, whyoom
from harness import JOBS, MIB, PACKAGE_PATH, PYTHON, TorchCase, job_environment
from tap import main

# Trains without a break, except to answer each line of input with that expression's value.
TRAINING = """
    import json, select, sys, torch
    from training import Trainer
    trainer = Trainer(*sys.argv[1:])
    kept = [torch.empty(5 << 20, dtype=torch.uint8, device=trainer.device)]
    is_paused = False
    def totals():
        stats = torch.cuda.memory_stats(trainer.device)
        kinds = ("requested", "allocated", "reserved")
        return {kind: stats[f"{kind}_bytes.all.current"] for kind in kinds}
    def keep(size):
        kept.append(torch.empty(size, dtype=torch.uint8, device=trainer.device))
    trainer.step()
    print("ready", flush=True)
    while True:
        if select.select([0], [], [], 0.01 * is_paused)[0]:
            print(json.dumps(eval(input())), flush=True)
        if not is_paused:
            trainer.step()
"""
PAUSE = "(is_paused := True)"
RESUME = "(is_paused := False)"

# Does on a second thread what attaching and detaching do, while the first drops gradients.
READING_BESIDE_ZERO_GRAD = """
    import sys, threading, time, torch
    sys.path.append(sys.argv[1])
    import whyoom
    from training import Trainer
    from whyoom import _census
    trainer = Trainer("cpu")
    whyoom.start("recordings")
    trainer.train(2)
    def read():
        for _ in range(15):
            for _ in range(40):
                _census.take_now()
                time.sleep(0.0005)
            whyoom.holders()
    reader = threading.Thread(target=read)
    print("ready", flush=True)
    reader.start()
    while reader.is_alive():
        trainer.step()
    print("survived", flush=True)
"""

# Stays inside the first of its own two optimizer hooks until it is told to go on.
INSIDE_A_HOOK = """
    import select, torch
    from torch.optim import optimizer as hooks
    from training import Trainer
    calls = []
    def wait(*_):
        if not calls:
            print("ready", flush=True)
            while not select.select([0], [], [], 0.01)[0]:
                pass
    register = hooks.register_optimizer_step_KIND_hook
    register(wait)
    counter = register(lambda *_: calls.append(1))
    trainer = Trainer("cpu")
    trainer.train(3)
    counter.remove()
    trainer.train(2)
    print(len(calls), flush=True)
"""


class Attach(TorchCase):
    def setUp(self):
        super().setUp()
        require_tracing(self)

    def start(self, source, *arguments, cuda=True, launcher=(), **variables):
        script = self.write_job(ALLOW_TRACING + textwrap.dedent(source))
        job = subprocess.Popen(
            [PYTHON, *launcher, script, *arguments],
            cwd=self.folder,
            env={**job_environment(cuda, **variables), "PYTHONPATH": str(JOBS)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.addCleanup(self.end, job)
        self.assertEqual(job.stdout.readline(), "ready\n")
        return job

    def end(self, job):
        if job.returncode is None:
            os.killpg(job.pid, signal.SIGKILL)
            job.communicate()

    def ask(self, job, expression):
        job.stdin.write(expression + "\n")
        job.stdin.flush()
        return json.loads(job.stdout.readline())

    def command(self, *arguments):
        """Returns the path that it prints."""
        done = whyoom(*map(str, arguments), "--timeout=300", cwd=self.folder)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertNotIn("says:", done.stderr)
        return Path(done.stdout.strip())

    def attach(self, job, *options):
        return self.command("attach", job.pid, "--no-window", *options)

    def assert_matches_pytorch(self, job, path, index=0):
        self.ask(job, PAUSE)
        (device,) = summarise(path)["devices"]
        self.assertEqual((device["kind"], device["device"]), ("gpu", index))
        totals = self.ask(job, "totals()")
        self.assertEqual({kind: device[f"final_{kind}_bytes"] for kind in totals}, totals)
        self.assertGreater(totals["requested"], 5 * MIB)
        self.ask(job, RESUME)
        return device

    def test_matches_memory_stats_through_detach_and_a_second_attach(self):
        job = self.start(TRAINING)
        self.assertIsNone(self.ask(job, "__import__('importlib.util').util.find_spec('whyoom')"))
        first = self.attach(job)
        self.ask(job, "trainer.train(3), keep(3 << 20)")
        self.assertGreater(self.assert_matches_pytorch(job, first)["events"], 1000)

        self.assertEqual(self.command("detach", job.pid), first)
        before = summarise(first)
        self.ask(job, "trainer.train(1), kept.pop(1).shape, keep(30 << 20)")
        self.assertEqual(summarise(first), before)

        second = self.attach(job)
        self.assertNotEqual(second, first)
        self.ask(job, "trainer.train(1), keep(9 << 20)")
        self.assert_matches_pytorch(job, second)
        self.end(job)
        top = whyoom("top", "--all", "--at=end", second).stdout
        self.assertRegex(top, r"9 MiB .*job\.py:\d+")

    def test_job_survives_reads_of_gradients_from_another_thread(self):
        job = self.start(READING_BESIDE_ZERO_GRAD, PACKAGE_PATH, cuda=False, MALLOC_PERTURB_="77")
        self.assertEqual(job.communicate()[0], "survived\n")

    def test_is_exact_from_the_first_moment_and_touches_no_other_device(self):
        job = self.start(TRAINING, "cuda:1")
        self.ask(job, PAUSE)
        contexts = "[torch._C._cuda_hasPrimaryContext(index) for index in (0, 1)]"
        before = self.ask(job, contexts)
        path = self.attach(job)
        self.assertEqual(self.ask(job, contexts), before)
        self.assert_matches_pytorch(job, path, index=1)

    def test_names_what_is_older_than_the_recording(self):
        job = self.start(TRAINING)
        path = self.attach(job, "--operators")
        self.ask(job, "trainer.train(2)")
        self.ask(job, PAUSE)
        sizes = self.ask(job, "{name: p.nbytes for name, p in trainer.model.named_parameters()}")
        # At the peak, the activations may be those of the step that the attach fell into.
        tokens = "torch.zeros(trainer.shape, dtype=torch.long, device=trainer.device)"
        self.ask(job, f"kept.append(trainer.model({tokens}))")
        blocks = json.loads(whyoom("blocks", "--json", "--at=end", path).stdout)["blocks"]
        parameters = [block for block in blocks if block["role"] == "parameters"]
        self.assertEqual({block["name"]: block["bytes"] for block in parameters}, sizes)
        state = sum(block["bytes"] for block in blocks if block["role"] == "optimizer_state")
        self.assertEqual(state, 2 * sum(sizes.values()))
        made = {(block["module_class"], block["operator"]) for block in blocks}
        self.assertIn(("LayerNorm", "aten::layer_norm"), made)

    def test_before_cuda_is_initialised(self):
        job = self.start(TRAINING.replace("    trainer.step()", "    is_paused = True", 1), "cpu")
        path = self.attach(job)
        self.assertFalse(self.ask(job, "torch.cuda.is_initialized()"))
        self.ask(job, "(trainer := Trainer('cuda')).step(), keep(6 << 20)")
        self.assert_matches_pytorch(job, path)

    def test_on_the_cpu_only_newer_tensors_count(self):
        job = self.start(TRAINING, cuda=False)
        self.ask(job, PAUSE)
        path = self.attach(job)
        self.ask(job, "kept.clear(), keep(7 << 20), trainer.train(2)")
        (device,) = summarise(path)["devices"]
        self.assertEqual((device["kind"], device["final_requested_bytes"]), ("cpu", 7 * MIB))
        self.assertGreater(device["events"], 1000)

    def test_while_the_job_is_inside_an_optimizer_hook(self):
        for kind in ("pre", "post"):
            job = self.start(INSIDE_A_HOOK.replace("KIND", kind), cuda=False)
            path = self.attach(job)
            self.assertEqual(job.communicate("\n")[0], "3\n")
            self.assertEqual(job.returncode, 0)
            explanation = json.loads(whyoom("explain", "--json", path).stdout)
            self.assertEqual(explanation["devices"][0]["steps"], 4)


if __name__ == "__main__":
    main()
