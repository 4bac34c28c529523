"""start(), stop(), step() and annotate(), steps from optimizers, and CPU tensors."""

import textwrap

import tap
from harness import MIB, reported
from recording_case import Recording, RecordingCase, said

OPTIMIZERS = """
def weights():
    return [torch.nn.Parameter(torch.ones(4, device="cuda"))]

def backward(optimizer):
    optimizer.param_groups[0]["params"][0].sum().backward()
"""


class Steps(RecordingCase):
    def assert_steps_recorded(self, setup, loop_body):
        """Of 8 turns, the 3 after the first 2 must be recorded, whatever the body does."""
        loop = textwrap.indent(textwrap.dedent(loop_body), "    ")
        done = self.run_lines(
            f"{OPTIMIZERS}\n{textwrap.dedent(setup)}\n"
            "whyoom.start(start_step=2, stop_step=5)\n"
            f"for turn in range(8):\n    allocate(7000 + turn)\n{loop}"
        )
        recording = self.only_recording()
        turns = [size - 7000 for size in recording.allocated_sizes() if 7000 <= size < 7008]
        self.assertEqual(turns, [2, 3, 4])
        self.assertEqual(said(done), [])
        return recording

    def test_one_optimizer(self):
        recording = self.assert_steps_recorded("trainer = Trainer()", "trainer.step()")
        self.assertEqual(recording.steps, 3)
        names = ("Optimizer.zero_grad#Adam.zero_grad", "Optimizer.step#Adam.step")
        step = [(stage, name) for name in names for stage in ("START", "END")]
        self.assertEqual(recording.ranges, step * 3)

    def test_two_optimizers(self):
        self.assert_steps_recorded(
            "optimizers = [torch.optim.Adam(weights()), torch.optim.SGD(weights())]",
            """
            for optimizer in optimizers:
                backward(optimizer)
                optimizer.step()
            """,
        )

    def test_an_optimizer_for_each_parameter(self):
        self.assert_steps_recorded(
            "optimizers = [torch.optim.SGD(weights()) for _ in range(150)]",
            """
            for optimizer in optimizers:
                optimizer.step()
            """,
        )

    def test_subclass_that_calls_its_parent(self):
        self.assert_steps_recorded(
            """
            class Clipping(torch.optim.SGD):
                def step(self):
                    return super().step()
            torch.optim.SGD(weights())
            optimizer = Clipping(weights())
            """,
            "optimizer.step()",
        )

    def test_scaler_and_accumulation(self):
        self.assert_steps_recorded(
            """
            (weight,) = weights()
            optimizer = torch.optim.AdamW([weight])
            scaler = torch.amp.GradScaler()
            """,
            """
            for _ in range(4):
                scaler.scale(weight.sum()).backward()
            scaler.step(optimizer)
            scaler.update()
            """,
        )

    def test_step_beside_a_compiled_optimizer(self):
        self.assert_steps_recorded(
            """
            optimizer = torch.optim.Adam(weights())
            backward(optimizer)
            update = torch.compile(optimizer.step, backend="eager")
            """,
            "update()\nwhyoom.step()",
        )

    def test_step_without_an_optimizer(self):
        self.assertEqual(self.assert_steps_recorded("", "whyoom.step()").steps, 3)

    def test_step_takes_over_from_an_optimizer(self):
        self.assert_steps_recorded("trainer = Trainer()", "trainer.train(1 + turn)\nwhyoom.step()")

    def test_a_second_phase_takes_over(self):
        self.run_lines(f"""{OPTIMIZERS}
whyoom.start(start_step=10, stop_step=12)
first, second = torch.optim.SGD(weights()), torch.optim.SGD(weights())
first.step()
for turn in range(100):
    allocate(7000)
    second.step()
""")
        self.assertEqual(self.only_recording().allocated_sizes(), [7000, 7000])

    def test_a_job_that_ends_too_early_is_told(self):
        done = self.run_lines("whyoom.start(start_step=9)\nTrainer().train(2)")
        self.assertRegex(said(done)[0], "nothing was recorded.* 2 steps.* 9")
        self.assertEqual(self.recordings(), [])

    def test_a_job_without_steps_is_told(self):
        done = self.run_lines("whyoom.start(start_step=9)\nallocate(1)")
        self.assertRegex(said(done)[0], r"no step was seen.*whyoom\.step\(\)")


class Calls(RecordingCase):
    def test_annotate(self):
        done = self.run_lines("""
            @whyoom.annotate("décor")
            def decorated(size):
                "Its own words."
                return allocate(size).numel()

            with whyoom.annotate("before the start"):
                decorated(1)
            whyoom.start()
            with contextlib.suppress(KeyError), whyoom.annotate("outer"):
                size = decorated(5)
                raise KeyError
            report(size=size, doc=decorated.__doc__)
        """)
        self.assertEqual(reported(done), {"size": 5, "doc": "Its own words."})
        expected = [("START", "outer"), ("START", "décor"), ("END", "décor"), ("END", "outer")]
        self.assertEqual(self.only_recording().ranges, expected)

    def test_start_stop_and_start_again(self):
        done = self.run_lines("""
            paths = [whyoom.stop(), whyoom.start("a/b"), whyoom.start("ignored")]
            first = allocate(1001)
            paths.append(whyoom.stop())
            between = allocate(1002)
            del first
            paths.append(whyoom.start("a/b"))
            second = allocate(1003)
            report(paths=[*paths, whyoom.stop(), whyoom.stop()])
        """)
        paths = reported(done)["paths"]
        first, second = Recording(paths[1]), Recording(paths[4])
        self.assertEqual(paths, [None, *[str(first.path)] * 3, *[str(second.path)] * 2, None])
        self.assertEqual([first.allocated_sizes(), second.allocated_sizes()], [[1001], [1003]])
        self.assertEqual(second.devices[0]["final_requested_bytes"], 1002 + 1003)
        self.assertRegex(said(done)[0], r"start\(\) is ignored")

    def test_bad_arguments(self):
        done = self.run_lines("""
            errors = []
            for keywords in ({"max_size": "1KiB"}, {"max_size": "big"}, {"start_step": -1},
                             {"start_step": 2, "stop_step": 2}):
                try:
                    whyoom.start(**keywords)
                except ValueError as error:
                    errors.append(str(error).split()[0])
            report(errors=errors)
        """)
        names = ["max_size", "max_size", "start_step", "stop_step"]
        self.assertEqual(reported(done)["errors"], names)
        self.assertEqual(self.recordings(), [])


class Cpu(RecordingCase):
    def devices_recorded(self, cpu):
        self.run_lines(f"""
            whyoom.start(cpu={cpu})
            kept = [allocate(1001, "cpu"), allocate(1002), allocate(1003, "cpu")]
        """)
        devices = self.only_recording().devices
        return {name: device["peak_requested_bytes"] for name, device in devices.items()}

    def test_left_out_beside_a_gpu(self):
        self.assertEqual(self.devices_recorded(None), {0: 1002})

    def test_asked_for_beside_a_gpu(self):
        self.assertEqual(self.devices_recorded(True), {0: 1002, "cpu": 2004})

    def test_a_leak_is_named_although_cuda_is_initialised(self):
        self.run_lines("""
            whyoom.start()
            torch.cuda.init()
            trainer = Trainer("cpu", layers=1)
            kept = []
            for _ in range(12):
                trainer.step()
                kept.append(torch.ones(MIB))
        """)
        recording = self.only_recording()
        (leak,) = recording.explanation["leaks"]
        self.assertEqual(list(recording.devices), ["cpu"])
        self.assertEqual((leak["line"], leak["bytes_per_step"]), (self.line_of("ones"), 4 * MIB))
        self.assertEqual(recording.steps, 12)


if __name__ == "__main__":
    tap.main()
