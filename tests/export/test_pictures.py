"""PNG and SVG export, through the command line."""

import struct
import xml.etree.ElementTree as ElementTree

import tap
from command import summarise
from exporting import MARKUP, SVG, ExportCase, fixture, flame_boxes, frame, snapshot_of, svg_texts

VIEWS = ("trace", "segments", "cache", "flame")


def png_size(path):
    data = path.read_bytes()
    assert data.startswith(b"\x89PNG\r\n\x1a\n")
    return struct.unpack(">II", data[16:24])


class Pictures(ExportCase):
    def test_size_and_scale_set_the_pixels(self):
        for view in VIEWS:
            options = ["--view", view, "--size", "500x320", "--scale", "1.5"]
            self.assertEqual(
                png_size(self.export(fixture("streams"), "x.png", *options)), (750, 480)
            )
            root = ElementTree.parse(self.export(fixture("streams"), "x.svg", *options)).getroot()
            size = [root.get(name) for name in ("width", "height", "viewBox")]
            self.assertEqual(size, ["750", "480", "0 0 500 320"])

    def test_each_option_changes_the_picture(self):
        choices = [
            [],
            *(["--view", view] for view in VIEWS[1:]),
            ["--view", "segments", "--at", "end"],
            ["--range", "100:400"],
            ["--axis", "time"],
            ["--detail", "3"],
            ["--color", "pool"],
            ["--theme", "dark"],
            ["--hide-freed"],
            ["--pools"],
            ["--user-path", "torch/nn"],
            ["--library-path", "model.py"],
        ]
        for name in ("x.png", "x.svg"):
            pictures = {
                self.export(fixture("cuda_graph"), name, "--size", "700x500", *choice).read_bytes()
                for choice in choices
            }
            self.assertEqual(len(pictures), len(choices))

    def test_svg_is_shapes_and_text_only(self):
        for view in VIEWS:
            path = self.export(fixture("streams"), "x.svg", "--view", view)
            tags = {node.tag.removeprefix(SVG) for node in ElementTree.parse(path).iter()}
            self.assertLessEqual({"path", "text"}, tags)
            self.assertFalse(tags & {"image", "script", "foreignObject"})

    def test_a_chart_has_title_axes_and_legend(self):
        texts = svg_texts(self.export(fixture("oom_leak"), "x.svg"))
        for expected in ("oom_leak.pickle", "1.5 GiB", "12,000", "Reserved", "model.py:31 forward"):
            self.assertIn(expected, texts)

    def test_the_device_can_be_chosen(self):
        for device in "01":
            texts = svg_texts(self.export(fixture("two_devices"), "x.svg", "--device", device))
            self.assertIn(f"GPU {device} · Allocations over time", texts)

    def test_thin_allocations_are_stacked_by_group(self):
        def picture(*options):
            return self.export(fixture("oom_leak"), "x.png", *options).read_bytes()

        self.assertEqual(picture(), picture("--stack", "groups"))
        self.assertNotEqual(picture(), picture("--stack", "single"))
        self.assertEqual(picture("--detail", "15000"), picture("--stack", "single"))
        self.refuse(2, "export", "absent", "-o", "x.png", "--stack", "groups", "--pools")

    def test_folding_raises_the_byte_axis(self):
        options = ["--size", "800x500", "--axis", "time"]
        source = fixture("ring_wrapped")
        self.assertIn("0", svg_texts(self.export(source, "x.svg", *options)))
        self.assertNotIn("0", svg_texts(self.export(source, "x.svg", *options, "--fold-older")))

    def test_svg_size_follows_the_detail_limit(self):
        sizes = [
            self.export(fixture("oom_leak"), "x.svg", "--detail", detail).stat().st_size
            for detail in ("0", "300", "all")
        ]
        self.assertEqual(sizes, sorted(sizes))
        self.assertLess(2 * sizes[0], sizes[-1])

    def test_the_flame_graph_shows_the_peak_and_grows_to_fit(self):
        [figures] = summarise(fixture("train_all"))["devices"]
        path = self.export(fixture("train_all"), "x.svg", "--view", "flame")
        self.assertEqual(flame_boxes(path)[0][1], figures["peak_requested_bytes"])

        deep = self.save(snapshot_of([[frame("f", "job.py", line) for line in range(1, 101)]]))
        self.assertIn("job.py:1 f", svg_texts(self.export(deep, "x.svg", "--view", "flame")))

    def test_markup_and_control_characters_stay_text(self):
        source = self.save(snapshot_of([[frame(MARKUP + "\x01\uffff", "job.py")]]), "<b>.pickle")
        for view in VIEWS:
            path = self.export(source, "x.svg", "--view", view)
            self.assertIn("<b>.pickle", svg_texts(path))
            self.assertNotIn("<img", path.read_text())
        self.assertIn(f"job.py:1 {MARKUP}\\x01\ufffd", svg_texts(path))

    def test_bad_options_are_usage_errors_before_anything_is_read(self):
        choices = {
            "--view": "pie",
            "--at": "noon",
            "--range": "9:3",
            "--axis": "steps",
            "--stack": "pie",
            "--detail": "-1",
            "--color": "red",
            "--theme": "blue",
            "--size": "10x10",
            "--scale": "nan",
            "--format": "gif",
            "--device": "gpu",
        }
        for option, value in choices.items():
            self.assertIn(option, self.refuse(2, "export", "absent", "-o", "x.png", option, value))
        self.refuse(2, "export", "absent", "-o", "x.png", "--size", "9000x900", "--scale", "2")
        self.refuse(2, "export", "absent", "-o", "x.gif")
        self.refuse(2, "export", "absent")

    def test_what_the_snapshot_lacks_is_an_error(self):
        source = self.save(snapshot_of([[frame("f", "job.py")]]))
        for choice in (["--device", "3"], ["--at", "oom"], ["--range", "50:"], ["--axis", "time"]):
            self.refuse(1, "export", source, "-o", "x.png", *choice)
        self.assertEqual(list(self.folder.iterdir()), [source])


if __name__ == "__main__":
    tap.main()
