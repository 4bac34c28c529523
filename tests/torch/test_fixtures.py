"""The fixtures' programs, run again, have the causes and leaks of the stored snapshots."""

import json

import tap
from harness import SOURCE, require_standin
from recording_case import RecordingCase, succeed

PROGRAMS = SOURCE / "tests" / "fixtures" / "programs"
FOLDERS = [PROGRAMS.parent, SOURCE / "tests" / "diagnose" / "recorded"]


def findings(path):
    report = json.loads(succeed("explain", "--json", path))
    causes = [oom["cause"] for oom in report["ooms"]]
    return causes, [leak["bytes_per_step"] for leak in report["leaks"]]


class Programs(RecordingCase):
    def test_each_makes_its_fixture_again(self):
        require_standin("needs a device of a known size")
        stored = [path for folder in FOLDERS for path in sorted(folder.glob("*.pickle"))]
        self.assertGreater(len(stored), 20)
        # The rest are the same programs on older releases of PyTorch.
        for path in (path for path in stored if "_torch2." not in path.name):
            with self.subTest(path.stem):
                self.run_lines(f"""
                    sys.path.insert(0, "{PROGRAMS}")
                    sys.argv[1:] = ["{path.stem}"]
                    import scenarios
                    if sys.argv[1] in scenarios.ON_A_SMALL_DEVICE:
                        os.environ["STANDIN_CAPACITY_MIB"] = "2048"
                    scenarios.{path.stem}()
                """)
                self.assertEqual(findings(self.folder / path.name), findings(path))


tap.main()
