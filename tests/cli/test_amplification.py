"""Small files that would take hours, or all memory, if a reference cost as much as its target."""

import pickle
import resource

import tap
from command import summarise
from pickles import BASE, event, segment
from plain import Case, plain


class SharedReferences(Case):
    COUNT = 200_000

    def tearDown(self):
        peak_kibibytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
        self.assertLess(peak_kibibytes, 1 << 20)

    def long_dict(self, **known):
        return dict.fromkeys(range(self.COUNT)) | known

    def test_annotation(self):
        mark = self.long_dict(name="step", stage="START", time_us=5)
        self.assert_plain(plain() | {"external_annotations": [mark] * self.COUNT})

    def test_annotations_on_many_devices(self):
        marks = [{"name": "step", "stage": "START", "time_us": 5}] * self.COUNT
        traces = [[event("snapshot", 0, 0, time_us=5)]] * 1024
        summary = summarise({"device_traces": traces, "external_annotations": marks})
        self.assertEqual(len(summary["devices"]), 1024)

    def test_frame(self):
        snapshot = plain()
        snapshot["device_traces"][0][1]["frames"] = [self.long_dict(name="f")] * self.COUNT
        self.assert_plain(snapshot)

    def test_history(self):
        history = [self.long_dict(real_size=1)]
        state = "active_allocated"
        blocks = [{"size": 512, "state": state, "history": history} for _ in range(self.COUNT)]
        self.assert_figures([segment(BASE, blocks)], final_requested_bytes=self.COUNT)

    def test_forward_frames(self):
        line = "x" * 60_000
        trace = [{"action": "oom", "forward_frames": [line, str(i)]} for i in range(40_000)]
        self.assert_figures({"device_traces": [trace]}, ooms=len(trace))

    def test_deep_nesting(self):
        nested = pickle.EMPTY_LIST * self.COUNT + pickle.APPEND * (self.COUNT - 1)
        data = pickle.dumps(plain(), 2).removesuffix(pickle.STOP)
        self.assert_plain(data + pickle.NONE + nested + pickle.SETITEM + pickle.STOP)


if __name__ == "__main__":
    tap.main()
