"""Who holds the memory, from the recording of fixtures/programs/holders.py."""

import csv
import io
import struct

import tap
from command_case import FIXTURES, CommandTest
from simulation import MIB

RECORDING = FIXTURES / "holders.whyoom"
PATH = "results['<b>lovelace, a?']"
NAME = f"{PATH} (train.py, global)"
PILE_BYTES = 18 * 16 * MIB


class Holders(CommandTest):
    def test_what_grows_comes_first_and_the_model_after_what_could_go(self):
        holders = self.json("holders", RECORDING)["holders"]
        self.assertEqual(holders, self.json("explain", RECORDING)["holders"])
        keys = ("path", "kind", "retained_bytes", "count", "bytes_per_step")
        first = tuple(holders[0][key] for key in keys)
        self.assertEqual(first, (PATH, "container", PILE_BYTES, 18, 16 * MIB))
        paths = [holder["path"] for holder in holders]
        self.assertLess(paths.index("scratch"), paths.index("model"))

    def test_they_add_up_to_what_was_in_use(self):
        holders = self.json("holders", RECORDING)["holders"]
        groups = self.json("top", RECORDING, "--at", "oom", "--by", "holder")["groups"]
        in_use = sorted(group["bytes"] for group in groups)
        self.assertEqual(sorted(holder["bytes"] for holder in holders), in_use)
        self.assertIn("No Python object", [group["value"] for group in groups])

    def test_a_second_name_is_told(self):
        text = " ".join(self.run_command("holders", RECORDING).stdout.split())
        self.assertIn("64 MiB. Shared with alias, so letting go frees nothing", text)

    def test_the_verdict_and_the_leak_name_the_holder(self):
        explanation = self.json("explain", RECORDING)
        self.assertIn(f"a leak in {NAME} filled", explanation["devices"][0]["verdict"])
        self.assertIn(f"16 MiB per step into {NAME}", explanation["leaks"][0]["headline"])

    def test_blocks_are_grouped_and_listed_by_holder(self):
        largest = self.json("top", RECORDING, "--by", "holder", "--at", "oom")["groups"][0]
        self.assertEqual((largest["value"], largest["bytes"]), (NAME, PILE_BYTES))
        text = self.run_command("blocks", RECORDING, "--at", "oom", "--csv").stdout
        rows = list(csv.DictReader(io.StringIO(text)))
        self.assertEqual(sum(row["holder"] == NAME for row in rows), 18)

    def test_a_folder_stands_for_its_only_file(self):
        (self.folder / "a.whyoom").write_bytes(RECORDING.read_bytes())
        self.assertEqual(self.json("holders", self.folder), self.json("holders", RECORDING))
        (self.folder / "b.whyoom").write_bytes(RECORDING.read_bytes())
        self.assertIn("directory", self.run_command("holders", self.folder, status=1).stderr)

    def test_a_file_that_was_cut_off_has_the_warnings_of_explain(self):
        path = self.folder / "cut.whyoom"
        path.write_bytes(RECORDING.read_bytes()[:150_000])
        warnings = self.json("holders", path)["warnings"]
        self.assertEqual(warnings, self.json("explain", path)["warnings"])
        self.assertIn("Warning:", self.run_command("holders", path).stdout)

    def test_a_snapshot_points_to_a_recording(self):
        snapshot = FIXTURES / "oom_leak.pickle"
        self.assertIn("whyoom run", self.run_command("holders", snapshot, status=1).stderr)
        explanation = self.json("explain", snapshot)
        self.assertEqual(explanation["holders"], [])
        self.assertIn("would name what holds them", explanation["leaks"][0]["details"][-1])

    def test_a_recording_of_the_first_release_has_none(self):
        done = self.run_command("holders", "--json", FIXTURES / "version1.whyoom", status=1)
        self.assertEqual(done.stdout, "")
        self.assertIn("no search for holders", done.stderr)

    def test_control_characters_in_a_path_do_not_reach_the_terminal(self):
        path = self.folder / "hostile.whyoom"
        path.write_bytes(RECORDING.read_bytes().replace(b"scratch", b"\x1b[2J\xff\n."))
        for command in (["holders"], ["explain", "--verbose"]):
            text = self.run_command(*command, path).stdout
            self.assertIn("[2J", text)
            self.assertNotIn("\x1b", text)

    def test_a_search_that_claims_too_many_holders_is_left_out(self):
        holders = self.json("holders", RECORDING)["holders"]
        total = sum(holder["bytes"] for holder in holders)
        sound, damaged = (struct.pack("<QI", total, count) for count in (len(holders), 40))
        path = self.folder / "damaged.whyoom"
        path.write_bytes(RECORDING.read_bytes().replace(sound, damaged))
        explanation = self.json("explain", path)
        self.assertNotIn("oom", [holder["search"] for holder in explanation["holders"]])
        self.assertEqual(explanation["ooms"][0]["cause"], "leak")


if __name__ == "__main__":
    tap.main()
