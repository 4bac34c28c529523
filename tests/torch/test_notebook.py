"""The IPython extension, in a real Jupyter kernel and in terminal IPython."""

import atexit
import functools
import html
import json
import os
import re
import shutil
import subprocess
import tempfile
import textwrap
import unittest
from pathlib import Path

from command import whyoom
from harness import MIB, PYTHON, SOURCE, TorchCase, require_standin
from kernel import Kernel, make_environment
from tap import main

PRELUDE = """
import torch, whyoom
def make(mib):
    return torch.empty(mib << 20, dtype=torch.uint8, device="cuda")
"""
CAPACITY_MIB = 1324  # the stand-in's context takes 300
HOLDERS = "Who held the memory when it ran out:"


@functools.cache
def has_kernel():
    check = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('ipykernel'))"
    return subprocess.run([PYTHON, "-c", check], check=False).returncode == 0


def require_kernel():
    if PYTHON is None:
        raise unittest.SkipTest("needs PyTorch: run ./dev test --torch")
    require_standin("needs a small device")
    if not has_kernel():
        raise unittest.SkipTest("only the first PyTorch version has a Jupyter kernel")


def list_recordings(folder):
    return sorted((folder / "tmp").glob("whyoom-*/*"))


@functools.cache
def start_shared_kernel():
    """PyTorch takes seconds to import."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    kernel = Kernel(folder, STANDIN_CAPACITY_MIB=CAPACITY_MIB)
    atexit.register(kernel.shut_down)
    kernel.run("%load_ext whyoom")
    return kernel, folder


class SharedKernel(unittest.TestCase):
    """Each test begins with an empty device and a new recording."""

    def setUp(self):
        require_kernel()
        self.kernel, self.folder = start_shared_kernel()
        self.kernel.run("%reset -f")
        self.prelude = self.kernel.run(PRELUDE).number
        self.kernel.run("%whyoom free\ntorch.cuda.empty_cache()\n%reload_ext whyoom")

    def run_cell(self, code):
        return self.kernel.run(code)

    def fail_cell(self, code):
        return self.kernel.run(code, "error")

    def allocated_mib(self):
        return self.kernel.evaluate("torch.cuda.memory_allocated()") // MIB

    def test_results_that_fill_the_device_are_named_and_the_fix_works(self):
        first = self.run_cell("make(400)").number
        second = self.run_cell("make(300)").number
        failed = self.fail_cell("wanted = make(500)")
        self.assertEqual(failed.kinds, ["error", "display_data"])
        self.assertIn(
            f"hold 700 MiB in Out[{first}, {second}] (IPython); the largest tensor is from "
            f"cell {self.prelude}, line 3 (make).",
            failed.answer,
        )
        self.assertIn("Fix: Run “%whyoom free”", failed.answer)
        self.assertIn("That saves about 700 MiB.", failed.answer)
        self.assertIn(f"(IPython): 700 MiB, from cell {first}", failed.answer)
        self.assertNotIn("still running", failed.answer)
        self.assertIn("freed 700 MiB", self.run_cell("%whyoom free").printed)
        self.assertEqual(self.run_cell("wanted = make(500)").outputs, [])

    def test_a_model_that_only_a_result_keeps_can_be_let_go_of(self):
        shown = self.run_cell('torch.nn.Linear(12288, 12288, False, "cuda")').number
        failed = self.fail_cell("wanted = make(600)")
        self.assertIn(f"576 MiB in Out[{shown}] (IPython)", failed.answer)
        self.assertIn("Fix: Run “%whyoom free”", failed.answer)

    def test_a_variable_that_was_shown_needs_both_del_and_free(self):
        shown = self.run_cell("old = make(600)\nold").number
        failed = self.fail_cell("wanted = make(500)")
        self.assertIn(
            "Fix: If the job no longer needs old (global) by then, delete it or keep it on the "
            f"CPU. Then run “%whyoom free”, since Out[{shown}] (IPython) has the same tensors.",
            failed.answer,
        )
        self.run_cell("del old")
        self.assertEqual(self.allocated_mib(), 600)
        self.run_cell("%whyoom free")
        self.assertEqual(self.allocated_mib(), 0)

    def test_a_cell_that_makes_its_model_again_is_told_to_delete_the_old_one(self):
        making = """
            layers = (torch.nn.Linear(4096, 4096, False, "cuda") for _ in range(10))
            model = torch.nn.Sequential(*layers)
            optimizer = torch.optim.SGD(model.parameters())
        """
        self.run_cell(making)
        self.run_cell("""
            loss = model(torch.empty(1, 4096, device="cuda")).sum()
            loss.backward(inputs=[model[0].weight])
            optimizer.zero_grad()
        """)
        failed = self.fail_cell(making)
        self.assertIn("from earlier cells still hold 640 MiB", failed.answer)
        self.assertNotIn("fits", failed.answer)
        self.run_cell("\n".join(re.findall("“(del [^”]+|%whyoom free)”", failed.answer)))
        self.run_cell(making)

    def test_only_an_experiment_that_the_cell_does_not_use_is_blamed(self):
        self.run_cell("""
            def build():
                return torch.nn.Linear(8192, 8192, False, "cuda")
            def train():
                teacher(torch.empty(1, 8192, device="cuda"))
                student(torch.empty(1, 8192, device="cuda")).sum().backward()
            first, teacher, student = build(), build(), build()
        """)
        failed = self.fail_cell("train()")
        self.assertIn("from earlier cells still hold 256 MiB", failed.answer)
        self.assertIn("Fix: If you are done with them, run “del first” and", failed.answer)
        self.run_cell("del first\n%whyoom free")
        self.run_cell("train()")

    def test_the_cleanup_for_a_retry_spares_what_the_cell_reads(self):
        self.run_cell("table = make(100)")
        cell = "table = table.clone()\nscratch = make(500)\nalias = scratch\nwanted = make({})"
        answer = self.fail_cell(cell.format(600)).answer
        [names] = re.findall("This cell has left 500 MiB behind. Run “del ([^”]+)”", answer)
        self.assertCountEqual(names.split(", "), ["scratch", "alias"])
        self.run_cell(f"del {names}\n%whyoom free")
        self.run_cell(cell.format(200))

    def test_an_error_that_a_later_one_has_replaced_is_garbage_to_free(self):
        self.run_cell("import gc\ngc.disable()\ndef work():\n    scratch = make(600)\n    1 / 0")
        self.addCleanup(self.run_cell, "gc.enable()")
        self.fail_cell("work()")
        self.fail_cell("typo")
        self.assertIn("Fix: Run “%whyoom free” to collect", self.fail_cell("make(500)").answer)
        self.run_cell("%whyoom free")
        self.run_cell("make(500);")

    def test_cells_are_still_told_apart_after_many_names(self):
        self.run_cell("""
            for number in range(3000):
                with whyoom.annotate(f"{'long name ' * 9}{chr(0x4e00 + number)}!"):
                    make(1)
        """)
        cell = self.run_cell("%%whyoom\nmake(20);")
        self.assertIn(f"Cell {cell.number} peaked at 20 MiB", cell.answer)

    def test_the_traceback_is_named_even_if_a_variable_leads_to_the_shell(self):
        self.run_cell("shell = get_ipython()\ndef work():\n    scratch = make(600)\n    make(500)")
        self.assertIn("The traceback above now holds 600 MiB", self.fail_cell("work()").answer)
        self.assertIn("The last error holds 600 MiB", self.run_cell("%reload_ext whyoom").printed)

    def test_an_underscore_of_the_users_own_is_a_variable(self):
        self.run_cell("_, small = make(600), make(2)")
        self.assertIn("_ (global): 600 MiB", self.fail_cell("wanted = make(500)").answer)
        self.run_cell("%whyoom free")
        self.assertEqual(self.allocated_mib(), 602)

    def test_a_second_oom_is_put_down_to_the_traceback_of_the_first(self):
        defined = self.run_cell("""
            def work(mib):
                scratch = make(600)
                return make(mib)
        """).number
        first = self.fail_cell("work(500)")
        self.assertIn(f"scratch (work, cell {defined}, line 3): 600 MiB", first.answer)
        self.assertIn("The traceback above now holds 600 MiB. Run “%whyoom free”", first.answer)

        second = self.fail_cell("work(100);")
        self.assertIn("hold 600 MiB in sys.last_traceback (IPython)", second.answer)
        self.assertIn(f"(IPython): 600 MiB, from cell {first.number}", second.answer)
        self.assertNotIn("scratch", second.answer)
        self.run_cell("%whyoom free")
        self.assertEqual(self.run_cell("work(100);").outputs, [])

    def test_each_oom_has_its_own_request(self):
        self.assertIn("one request of 2 GiB", self.fail_cell("make(2048)").answer)
        self.assertIn("one request of 3 GiB", self.fail_cell("make(3072)").answer)

    def test_an_oom_after_caught_ones_has_its_own_holders(self):
        failed = self.fail_cell("""
            early = make(10)
            for attempt in range(20):
                try:
                    make(2048)
                except torch.OutOfMemoryError:
                    pass
            del early
            late = make(700)
            make(500)
        """)
        self.assertIn(f"{HOLDERS} - late (global): 700 MiB", failed.answer)
        self.assertNotIn("early", failed.answer)

    def test_a_wrapped_oom_counts(self):
        endings = [
            'raise KeyError("wrapped") from error',
            'later = make(300)\n    raise KeyError("hidden") from None',
            'group = ExceptionGroup("tasks", [error])\nraise group',
            "wrapper = torch._utils.ExceptionWrapper()\nwrapper.reraise()",
        ]
        for ending in endings:
            code = f"try:\n    make(2048)\nexcept RuntimeError as error:\n    {ending}"
            self.assertIn("one request of 2 GiB", self.fail_cell(code).answer, ending)

    def test_other_errors_and_old_ooms_get_no_answer(self):
        caught = "try:\n    make(2048)\nexcept RuntimeError as error:\n    stored = error"
        self.assertEqual(self.run_cell(caught).outputs, [])
        for code in ("raise stored", "1 / 0", "no syntax", f"{caught}\nundefined"):
            self.assertEqual(self.fail_cell(code).kinds, ["error"], code)

    def test_an_oom_outside_the_allocator_counts(self):
        self.run_cell("kept = make(600)")
        failed = self.fail_cell('raise RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED")')
        self.assertIn("GPU 0: Out of memory", failed.answer)
        self.assertIn(f"{HOLDERS} - kept (global): 600 MiB", failed.answer)

    def test_the_hosts_memory_is_not_taken_for_a_gpus(self):
        failed = self.fail_cell("table = torch.empty(1 << 20)\ntorch.empty(1 << 60)")
        self.assertIn("CPU: Out of memory", failed.answer)
        self.assertIn("table (global): 4 MiB", failed.answer)

    def test_a_leak_in_a_training_cell_is_found(self):
        failed = self.fail_cell("""
            model = torch.nn.Linear(1024, 1024, device="cuda")
            optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
            outputs = []
            while True:
                output = model(torch.empty(8192, 1024, device="cuda"))
                output.sum().backward()
                optimizer.step()
                outputs.append(output.detach())
        """)
        self.assertIn("a leak in outputs (global) filled the device", failed.answer)
        self.assertIn(f"the largest tensor is from cell {failed.number}, line 5.", failed.answer)
        self.assertIn("Fix: Store .item() or .detach().cpu() in outputs (global)", failed.answer)

        self.run_cell("del outputs\n%whyoom free\ntorch.cuda.empty_cache()")
        later = self.fail_cell("first = make(500)\nsecond = make(600)")
        for word in ("leak", "outputs", "in step", "whole step"):
            self.assertNotIn(word, later.answer)

    def test_names_from_the_notebook_stay_text(self):
        failed = self.fail_cell('table = {"<img src=x>$a$": make(600)}\nmake(500)')
        self.assertIn("table['<img src=x>$a$']", failed.answer)
        self.assertIn("&lt;img src=x&gt;", failed.html)
        self.assertNotIn("<img", failed.html)

    def test_the_extension_keeps_nothing_alive(self):
        self.run_cell("import gc, weakref\ndef work():\n    scratch = make(600)\n    make(500)")
        self.fail_cell("%%whyoom\nwork()")
        self.fail_cell("1 / 0")
        self.run_cell("gc.collect();")
        self.assertEqual(self.allocated_mib(), 0)

        self.run_cell("gc.disable()")
        self.addCleanup(self.run_cell, "gc.enable()")
        self.run_cell("%%whyoom\nkept = make(600)")
        self.fail_cell("make(500)")
        self.run_cell("del kept")
        self.assertEqual(self.allocated_mib(), 0)

    def test_a_measured_cell_shows_its_peak_and_what_it_left(self):
        self.run_cell("earlier = make(100)")
        cell = self.run_cell("""
            %%whyoom
            scratch = torch.empty(400 << 18, device="cuda")
            kept = [torch.empty(20 << 18, device="cuda") for _ in range(3)]
            del scratch
            import asyncio; await asyncio.sleep(0)
            len(kept)
        """)
        self.assertEqual(cell.kinds, ["execute_result", "display_data"])
        place = f"cell {cell.number}, line"
        for part in (
            f"Cell {cell.number} peaked at 560 MiB (+460 MiB) and ended at 160 MiB (+60 MiB)",
            f"New at the peak: 400 MiB {place} 2 scratch = torch.empty(400",
            f"Left behind: 60 MiB {place} 3 kept = [",
            "Held by: 60 MiB kept (global)",
        ):
            self.assertIn(part, cell.answer)
        self.assertNotIn("earlier", cell.answer)
        self.assertIn("<svg", cell.html)

    def test_a_measured_cell_needs_no_recording_and_no_tensor(self):
        self.run_cell("whyoom.stop();")
        self.assertIn("not being recorded", self.fail_cell("make(2048)").answer)
        self.assertIn("peaked at 20 MiB (+20 MiB)", self.run_cell("%%whyoom\nmake(20);").answer)
        self.assertIn("made and freed no", self.run_cell("%%whyoom\npass").answer)
        self.assertIn("UsageError: write %%whyoom alone", self.fail_cell("%%whyoom x\n1").printed)

    def test_lines_under_other_magics_are_the_cells_own(self):
        allocation = 'x = torch.empty(1 << 20, device="cuda")'
        for above, line in (("%%time\npass\n", 4), ("%%capture\n\npass\n", 5), ("%time ", 2)):
            cell = self.run_cell(f"%%whyoom\n{above}{allocation}")
            self.assertIn(f"Left behind: 4 MiB cell {cell.number}, line {line} ", cell.answer)

    def test_ipythons_own_frames_are_never_blamed(self):
        self.run_cell("""
            from functools import partial
            kept = []
            tensors = map(partial(torch.empty, device="cuda"), [2 << 20])
            callback = partial(kept.extend, tensors)
        """)
        self.addCleanup(self.run_cell, 'get_ipython().events.unregister("post_execute", callback)')
        cell = self.run_cell("""
            %%whyoom
            %timeit -n1 -r1 -q kept.append(torch.empty(1 << 20, device="cuda"))
            get_ipython().events.register("post_execute", callback)
        """)
        self.assertIn(f"8 MiB C++ only 4 MiB cell {cell.number}, line 2 ", cell.answer)

    def test_a_saved_recording_has_the_cells_and_their_source(self):
        code = 'wide = torch.zeros(2 << 20, device="cuda")'
        self.run_cell(code)
        again = self.run_cell(code).number
        saved = self.folder / "saved.whyoom"
        self.run_cell(f"%whyoom save {saved}")
        self.assertIn("File exists", self.fail_cell(f"%whyoom save {saved}").printed)

        text = whyoom("explain", "--verbose", saved).stdout
        self.assertRegex(text, rf"16 MiB .* cell {again}, line 1\n +wide = torch.zeros")
        self.assertNotIn("still running", text)
        [site] = json.loads(whyoom("top", "--json", "--at=end", saved).stdout)["groups"]
        self.assertEqual((site["file"], site["line"]), (f"<cell {again}>", 1))

    def test_holders_have_the_cells_too(self):
        cell = self.run_cell("""
            def work():
                scratch = make(20)
                print(whyoom.holders())
            work()
        """)
        self.assertEqual(cell.printed, f"scratch (work, cell {cell.number}, line 3): 20 MiB\n")

    def test_the_report_is_inline_and_isolated(self):
        made = self.run_cell('kept = torch.empty(1 << 20, device="cuda")').number
        before = set(self.folder.rglob("*.html"))
        cell = self.run_cell("whyoom.report()")
        self.assertEqual(cell.kinds, ["display_data"])
        [page] = re.findall(r'sandbox="allow-scripts" srcdoc="([^"<>]*)"', cell.html)
        self.assertIn("default-src 'none'", html.unescape(page))
        self.assertIn(f"cell {made}, line 1", html.unescape(page))
        self.assertEqual(set(self.folder.rglob("*.html")), before)

    def test_without_the_command_the_holders_are_still_shown(self):
        self.run_cell("""
            from unittest import mock
            patch = mock.patch("whyoom._ask_command.find_command", lambda: None)
            patch.start();
        """)
        self.addCleanup(self.run_cell, "patch.stop();")
        shown = self.run_cell("make(600)").number
        failed = self.fail_cell("make(500)")
        self.assertIn("The whyoom command is not installed", failed.answer)
        self.assertIn(f"Out[{shown}] (IPython): 600 MiB", failed.answer)

    def test_unloading_leaves_nothing_and_loading_again_works(self):
        self.assertEqual(len(list_recordings(self.folder)), 1)
        self.run_cell("%unload_ext whyoom")
        self.assertEqual(list((self.folder / "tmp").glob("whyoom-*")), [])
        self.assertEqual(self.fail_cell("make(2048)").kinds, ["error"])
        self.assertIn("not found", self.fail_cell("%%whyoom\npass").printed)
        told = self.run_cell("%load_ext whyoom").printed
        [recording] = list_recordings(self.folder)
        self.assertIn(str(recording), told)
        self.assertEqual(self.fail_cell("make(2048)").kinds, ["error", "display_data"])

    def test_a_recording_that_the_user_starts_takes_over_and_stays(self):
        own = Path(self.kernel.evaluate('str(whyoom.start("runs"))'))
        self.addCleanup(self.run_cell, "whyoom.stop();")
        self.assertEqual(own.parent.name, "runs")
        self.assertEqual(list_recordings(self.folder), [])
        self.assertIn(str(own), self.run_cell("%reload_ext whyoom").printed)
        self.assertIn("one request of 2 GiB", self.fail_cell("make(2048)").answer)
        self.assertTrue(own.exists())


class OwnProcess(TorchCase):
    def setUp(self):
        super().setUp()
        require_kernel()

    def start_kernel(self, **variables):
        kernel = Kernel(self.folder, **variables)
        self.addCleanup(kernel.shut_down)
        return kernel

    def test_a_kernel_leaves_nothing_but_the_last_recording_of_a_killed_one(self):
        for age, name in enumerate(("latest", "older", "oldest")):
            path = self.folder / "tmp" / f"whyoom-kernel-{name}" / "rank0-pid1.whyoom"
            path.parent.mkdir(parents=True)
            path.touch()
            os.utime(path, (1000 - age, 1000 - age))
        latest = list_recordings(self.folder)[0]
        first = self.start_kernel()
        first.run("%load_ext whyoom")
        self.assertFalse(first.evaluate('"torch" in __import__("sys").modules'))
        second = self.start_kernel()
        second.run("%load_ext whyoom")
        self.assertEqual(len(list_recordings(self.folder)), 3)
        first.shut_down()
        second.shut_down()
        self.assertEqual(list_recordings(self.folder), [latest])

    def test_terminal_ipython_gets_plain_text_even_if_loaded_late(self):
        typed = """
            import torch, whyoom
            make = lambda mib: torch.empty(mib << 20, dtype=torch.uint8, device="cuda")
            early = make(600)
            %load_ext whyoom
            late = make(500)
            %%whyoom
            small = make(20)


            print("written to", whyoom.report())
        """
        script = self.write_job(textwrap.dedent(typed).lstrip(), "typed.txt")
        shell = ["sh", "-c", '"$0" -m IPython --simple-prompt --colors=nocolor <"$1"']
        variables = make_environment(self.folder, STANDIN_CAPACITY_MIB=CAPACITY_MIB)
        done = self.run_command([*shell, PYTHON, script], **variables)
        text = " ".join(done.stdout.split())
        self.assertIn(f"{HOLDERS} - early (global): 600 MiB", text)
        self.assertIn("Cell 6 peaked at 620 MiB (+20 MiB)", text)
        self.assertIn("Left behind: 20 MiB cell 2, line 1 make = lambda", text)
        self.assertNotIn("<div", text)
        [report] = self.folder.glob("*.html")
        self.assertIn(f"written to {report}", text)
        self.assertEqual(list_recordings(self.folder), [])

    def test_the_guides_cells_cure_the_oom_in_its_picture(self):
        guide = SOURCE / "docs" / "guide"
        page = (guide / "notebooks-and-clusters.md").read_text()
        load, free, report = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
        shutil.copy(guide / "examples" / "model.py", self.folder)
        kernel = self.start_kernel(STANDIN_CAPACITY_MIB=12288)
        kernel.run(load)
        kernel.run("from model import *\nmodel = LanguageModel()")
        shown = kernel.run("model(random_batch(16))").number
        step = "model(random_batch(16)).backward()"
        self.assertIn(f"7.07 GiB in Out[{shown}] (IPython)", kernel.run(step, "error").answer)
        kernel.run(free)
        kernel.run(step)
        self.assertIn("<iframe", kernel.run(report).html)

    def test_a_report_without_a_recording_says_what_to_do(self):
        done = self.run_job("import whyoom; whyoom.report()", status=1)
        self.assertIn("RuntimeError: nothing is being recorded: run `%load_ext", done.stderr)


if __name__ == "__main__":
    main()
