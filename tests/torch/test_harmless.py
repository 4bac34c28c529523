"""Recording does not change what a job does, and says why when it cannot record."""

import pickle
import subprocess
import textwrap

import tap
from command import summarise
from harness import MIB, reported
from recording_case import RUN, RecordingCase, said


class SameResults(RecordingCase):
    def assert_unchanged(self, lines):
        """The job must report the same with and without recording. Returns the report."""
        plain = self.run_lines(lines.replace("START", "pass"))
        recorded = self.run_lines(lines.replace("START", "whyoom.start(cpu=True)"))
        self.assertEqual(reported(recorded), reported(plain))
        self.assertEqual(said(recorded), [])
        self.assertGreater(sum(d["allocations"] for d in self.only_recording().devices.values()), 0)
        return reported(plain)

    def test_losses_and_statistics(self):
        facts = self.assert_unchanged("""
            START
            losses = Trainer("cpu").train(3)
            Trainer("cuda").train(2)
            report(losses=losses, random=torch.rand(1).item(), stats=torch.cuda.memory_stats())
        """)
        self.assertEqual(len(set(facts["losses"])), 3)

    def test_profiler_and_history(self):
        facts = self.assert_unchanged("""
            START
            torch.cuda.memory._record_memory_history(stacks="python")
            trainers = [Trainer("cuda", layers=1), Trainer("cpu", layers=1)]
            activities = [torch.profiler.ProfilerActivity.CPU]
            with torch.profiler.profile(activities=activities, profile_memory=True) as profiler:
                for trainer in trainers:
                    trainer.step()
            events = profiler.profiler.kineto_results.events()
            memory = [(str(e.device_type()), e.nbytes()) for e in events if e.name() == "[memory]"]
            trace = torch.cuda.memory._snapshot()["device_traces"][0]
            trace = [e for e in trace if e["action"] != "snapshot"]
            report(
                memory=sorted(memory),
                history=[(e["action"], e["size"], e["frames"][:1]) for e in trace],
            )
        """)
        self.assertEqual(len({device for device, _ in facts["memory"]}), 2)
        self.assertGreater(len(facts["history"]), 100)

    def test_cpu_out_of_memory(self):
        facts = self.assert_unchanged("""
            START
            try:
                allocate(1 << 60, "cpu")
            except RuntimeError as error:
                report(error=str(error), then=allocate(1001, "cpu").numel())
        """)
        self.assertIn("can't allocate memory", facts["error"])
        self.assertEqual(self.only_recording().devices["cpu"]["peak_requested_bytes"], 1001)

    def test_compiled_step(self):
        facts = self.assert_unchanged("""
            START
            from torch._dynamo.testing import CompileCounter

            @whyoom.annotate("loss")
            def loss_of(weight):
                return weight.square().sum()

            def forward(weight):
                with whyoom.annotate("forward"):
                    loss = loss_of(weight)
                whyoom.step()
                return loss

            class Plain(torch.optim.Optimizer):
                "PyTorch's own optimizers break the graph themselves."
                def step(self):
                    weight.detach().sub_(weight.grad / 100)

            def update(optimizer):
                with whyoom.annotate("update"):
                    optimizer.step()
                whyoom.step()

            weight = torch.nn.Parameter(torch.ones(4))
            plain, adam = Plain([weight], {}), torch.optim.Adam([weight])
            counter = CompileCounter()
            forward = torch.compile(forward, backend="eager", fullgraph=True)
            update = torch.compile(update, backend="eager", fullgraph=True)
            step_adam = torch.compile(adam.step, backend=counter)
            losses = []
            for _ in range(4):
                loss = forward(weight)
                loss.backward()
                update(plain)
                step_adam()
                losses.append(loss.item())
            report(losses=losses, graphs=counter.frame_count, operations=counter.op_count)
        """)
        self.assertEqual(len(set(facts["losses"])), 4)

    def test_copied_and_pickled_optimizers(self):
        self.assert_unchanged("""
            START
            trainer = Trainer("cpu", layers=1)
            trainer.step()
            copies = [copy.deepcopy(trainer), pickle.loads(pickle.dumps(trainer))]
            report(
                losses=[copied.train(2) for copied in copies],
                attributes=sorted(vars(trainer.optimizer)),
                names_us=b"whyoom" in pickle.dumps(trainer.optimizer),
            )
        """)


class Surroundings(RecordingCase):
    def test_threads_read_statistics_while_others_allocate(self):
        done = self.run_lines("""
            whyoom.start(max_size="1MiB", cpu=True)
            sys.setswitchinterval(1e-4)
            churns = [Churn("cuda:0"), Churn("cuda:0"), Churn("cuda:1")]
            trainer = Trainer(layers=1)
            with repeating(*churns, torch.cuda.memory_stats, torch.cuda.memory_snapshot):
                while min(churn.count for churn in churns) < 4000:
                    trainer.step()
            report(totals=totals(), path=whyoom.stop())
        """)
        self.assert_totals(self.only_recording(), reported(done)["totals"])

    def test_forks_while_a_thread_allocates(self):
        done = self.run_lines("""
            whyoom.start()
            statuses = set()
            churn = Churn("cpu")
            # An operator's first call takes libc's atexit lock, which a fork would leave held.
            for _ in range(1000):
                churn()
            with repeating(churn):
                for _ in range(10):
                    child = os.fork()
                    if child == 0:
                        whyoom.step()
                        os._exit(allocate(7_000_001, "cpu").numel() % 100)
                    statuses.add(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
            del churn
            if os.fork() == 0:
                sys.exit()
            os.wait()
            allocate(500 * MIB, "cpu")
            report(statuses=list(statuses))
        """)
        self.assertEqual(reported(done)["statuses"], [1])
        self.assertEqual(self.only_recording().devices["cpu"]["peak_requested_bytes"], 500 * MIB)

    def test_the_jobs_own_history_is_not_copied(self):
        done = self.run_lines("""
            import inspect, tracemalloc
            torch.cuda.memory._record_memory_history(stacks="python")
            kept = allocate(1001)
            for _ in range(10_000):
                allocate(1)
            tracemalloc.start()
            whyoom.start()
            report(
                cost=tracemalloc.get_traced_memory()[1],
                can_omit="include_traces" in inspect.getsource(torch.cuda.memory_snapshot),
            )
        """)
        self.assertEqual(self.only_recording().devices[0]["peak_requested_bytes"], 1001)
        if not reported(done)["can_omit"]:
            self.skipTest("this PyTorch puts its history into every snapshot")
        self.assertLess(reported(done)["cost"], MIB)

    def test_a_fused_optimizer_steps_even_where_the_scaler_skips(self):
        """On the CPU, since the stand-in computes nothing."""
        for fused, n_steps in ((False, 3), (True, 4)):
            done = self.run_lines(f"""
                whyoom.start("{fused}")
                weight = torch.nn.Parameter(torch.ones(4))
                optimizer = torch.optim.Adam([weight], fused={fused})
                scaler = torch.amp.GradScaler("cpu")
                for factor in (1, float("inf"), 1, 1):
                    optimizer.zero_grad()
                    scaler.scale(weight.sum() * factor).backward()
                    scaler.step(optimizer)
                    scaler.update()
                report(n_updates=optimizer.state[weight]["step"].item())
            """)
            self.assertEqual(reported(done), {"n_updates": 3})
            self.assertEqual(self.only_recording(str(fused)).steps, n_steps)

    def test_the_job_changes_its_folder(self):
        self.run_lines("""
            whyoom.start("out", start_step=1)
            os.mkdir("elsewhere")
            os.chdir("elsewhere")
            Trainer().train(2)
        """)
        self.assertEqual(self.only_recording("out").steps, 1)

    def test_unwritable_folder(self):
        done = self.run_lines("""
            paths = [whyoom.start("/proc/whyoom"), whyoom.start("job.py", start_step=1)]
            report(paths=paths, steps=len(Trainer().train(3)))
        """)
        self.assertEqual(reported(done), {"paths": [None, None], "steps": 3})
        self.assertRegex(said(done)[0], "cannot record in /proc/whyoom")
        self.assertRegex(said(done)[1], "cannot record in .*job.py: Not a directory")

    def test_full_disk(self):
        mount = 'mount -t tmpfs -o size=2m none out && "$@" && cp out/*.whyoom .'
        in_namespace = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
        (self.folder / "out").mkdir()
        trial = [*in_namespace, "mount -t tmpfs none out"]
        if subprocess.run(trial, cwd=self.folder, capture_output=True).returncode != 0:
            self.skipTest("mount namespaces are forbidden here")
        job = self.write_lines("""
            kept = allocate(5 * MIB)
            with contextlib.suppress(OSError), open("out/checkpoint", "wb", buffering=0) as file:
                while True:
                    file.write(bytes(4096))
            for size in range(1, 100_000):
                allocate(size)
            report(totals=totals())
        """)
        done = self.run_job(job, launcher=[*in_namespace, mount, "sh", *RUN, "-o", "out", "--"])
        self.assertEqual(reported(done)["totals"][0]["final_requested_bytes"], 5 * MIB)
        self.assertGreaterEqual(self.only_recording().devices[0]["final_requested_bytes"], 5 * MIB)


UNKNOWN_PYTHON = """
import unknown
unknown.python()
whyoom.start("out")
"""


class Fallback(RecordingCase):
    def test_only_the_first_ooms_and_the_last_are_kept(self):
        done = self.run_lines(f"""{UNKNOWN_PYTHON}
kept = []
for _ in range(9):
    kept.append(allocate(1000))
    survive_oom()
os._exit(0)
""")
        dumps = sorted(self.folder.glob("out/*/snapshot.pickle"), key=lambda path: path.parent.name)
        devices = [summarise(path)["devices"][0] for path in dumps]
        self.assertEqual([device["ooms"] for device in devices], [1, 2, 3, 9])
        self.assertEqual(devices[-1]["final_requested_bytes"], 9000)
        self.assertEqual(len(list(self.folder.glob("out/*"))), 4)
        self.assertEqual(done.stderr.count("wrote a memory snapshot"), 3)

    def test_nothing_is_dumped_after_stop(self):
        self.run_lines(f"{UNKNOWN_PYTHON}allocate(1)\nwhyoom.stop()\nsurvive_oom()")
        self.assertEqual([path.name for path in self.folder.glob("out/*")], ["end_rank0"])

    def test_the_jobs_own_history_keeps_its_settings(self):
        self.run_lines(f"""
torch.cuda.memory._record_memory_history(stacks="python", max_entries=5)
{UNKNOWN_PYTHON}
for size in range(1, 10):
    allocate(size)
whyoom.stop()
allocate(1001)
torch.cuda.memory._dump_snapshot("own.pickle")
""")
        trace = pickle.loads((self.folder / "own.pickle").read_bytes())["device_traces"][0]
        self.assertEqual(len(trace), 5)
        self.assertIn(1001, [event["size"] for event in trace])

    def test_the_callers_tensors_are_not_kept(self):
        start = textwrap.indent(UNKNOWN_PYTHON, "    ")
        done = self.run_lines(f"""
def work():
    local = allocate(1001)
{start}
work()
report(allocated=torch.cuda.memory_allocated())
""")
        self.assertEqual(reported(done), {"allocated": 0})

    def test_cpu_tensors_without_stacks(self):
        done = self.run_lines(UNKNOWN_PYTHON + "allocate(1001, 'cpu')")
        self.assertRegex(said(done)[0], "CPU tensors are recorded without stacks")
        self.assertEqual(self.only_recording("out").devices["cpu"]["peak_requested_bytes"], 1001)


class OtherAllocators(RecordingCase):
    def assert_refused(self, done, backend):
        self.assertEqual(reported(done), {"backend": backend, "size": 1001})
        self.assertRegex(said(done)[0], f"{backend}.*CUDA memory is not recorded")
        self.assertEqual(self.recordings(), [])

    def test_xpu(self):
        """No build for XPU is at hand, so its start is only feigned."""
        done = self.run_lines("""
            whyoom.start()
            print("not yet", file=sys.stderr)
            torch.xpu._is_compiled = lambda: True
            torch._C._xpu_init = lambda: None
            torch.xpu.init()
        """)
        self.assertRegex(done.stderr, "^not yet\nwhyoom: XPU memory is not recorded")

    def test_no_caching(self):
        done = self.run_lines("whyoom.start()\nallocate(1001)", PYTORCH_NO_CUDA_MEMORY_CACHING=1)
        self.assertRegex(said(done)[0], "PYTORCH_NO_CUDA_MEMORY_CACHING.* no CUDA memory")
        self.assertEqual(self.only_recording().devices, {})

    def test_pluggable(self):
        """The C library's functions ignore the device and the stream that they are passed."""
        done = self.run_lines("""
            whyoom.start()
            allocator = torch.cuda.memory.CUDAPluggableAllocator("libc.so.6", "malloc", "free")
            torch.cuda.memory.change_current_allocator(allocator)
            report(size=allocate(1001).numel(), backend=torch.cuda.get_allocator_backend())
        """)
        self.assert_refused(done, "pluggable")


if __name__ == "__main__":
    tap.main()
