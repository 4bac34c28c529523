"""The schemas describe every key, and agree with `--help` and with the tables in the code."""

import re
import unittest

import tap
from command import SOURCE, whyoom
from schemas import (
    COMMANDS,
    PUBLISHED,
    REFERENCE,
    SUFFIX,
    Draft202012Validator,
    describes_a_key,
    walk,
)

APP = {path.name: path.read_text() for path in (SOURCE / "app").rglob("*.[ch]")}
ALL_OF_APP = "\n".join(APP.values())
WRITERS = [
    *("block-list", "command-holders", "comparison", "explain-json", "fact-json", "fit-report"),
    *("forecast-report", "holder-list", "job-list", "json", "rank-list", "summary", "top"),
    *("warnings", "whatif-report"),
]
DOCTOR = SOURCE / "libcapture" / "python" / "whyoom" / "_doctor"


def quoted(text):
    return set(re.findall(r'"(\w+)"', text))


def table(name, source):
    """The words of the array that has this name."""
    (body,) = re.findall(rf"\b{name}\[\w*\] = \{{(.*?)\}};", source, re.DOTALL)
    return quoted(body)


def function(name):
    (body,) = re.findall(rf"^\w[^\n(]*\b{name}\([^;{{]*\n\{{.*?^\}}", ALL_OF_APP, re.M | re.DOTALL)
    return body


def names(subject):
    return quoted(function(f"wo_{subject}_name"))


def rules(file):
    """The names in rows such as {"bounded_loop", is_bounded}."""
    return set(re.findall(r'\{"([a-z]\w*)"(?:, \w|\})', APP[file]))


def choices(key):
    """The words of a call such as wo_json_add_string(builder, key, is_so ? "this" : "that")."""
    (rest,) = re.findall(rf'\(builder, "{key}", [^;"]*\? (.*)', ALL_OF_APP)
    return quoted(rest)


def attributes(*uses):
    rows = re.findall(r'X\(\w+, "(\w+)", N_\("[^"]*"\), \w+, ([^,]*)', APP["wo-attributes.h"])
    return {name for name, its_uses in rows if any(use in its_uses for use in uses)}


def list_code_enums():
    """By schema, and by the definitions and keys that lead to the enum."""
    causes = APP["wo-causes.c"]
    checks = (DOCTOR / "checks.py").read_text()
    (statuses,) = re.findall(r"^OK, .*", (DOCTOR / "worker.py").read_text(), re.M)
    shown = attributes("SHOW", "NOTE")
    return {
        "common device_kind": names("device_kind"),
        "common warning code": set(re.findall(r'WoWarning(?:\)| \w+ = )\{\s*"(\w+)"', ALL_OF_APP)),
        "common site site_kind": names("site_kind"),
        # An unknown role or phase is null.
        "common groupable_facts role": names("role") - {"unknown"},
        "common phase": names("phase") - {"unknown"},
        "common facts inferred": shown - {"stream", "pool", "forward_frames"},
        "common fact_value by": attributes("KEY", "GROUP") - {"line"},
        "common holder kind": names("holder_kind"),
        "common holder scope": names("scope"),
        "common holder search": names("search_reason"),
        "common device_finding_id": names("finding"),
        "common rank_finding_id": names("rank_finding"),
        "common rank_finding differences by": table("kinds", APP["wo-rank-list.c"]),
        "common folder chosen reason": table("reasons", APP["wo-rank-list.c"]),
        "explain fix_id": names("fix") | names("rank_fix"),
        "explain oom cause": names("cause"),
        "explain oom rule": quoted(causes) - names("cause"),
        "explain leak rule": quoted(APP["wo-leak-rules.c"]),
        "explain leak_exemption rule": rules("wo-leak-exemptions.c")
        | quoted(APP["wo-leak-holders.c"]),
        "explain device steps_from": names("step_source"),
        "explain device steps_rule": rules("wo-steps.c"),
        "explain device loop_rejection_rules": rules("wo-loop-rejections.c"),
        "whatif device capacity_from": table("sources", APP["wo-whatif-report.c"]),
        "whatif device address_order": choices("address_order"),
        "whatif device ties_by": choices("ties_by"),
        "whatif forecast basis": choices("basis"),
        "whatif step step_from": table("completions", APP["wo-forecast-report.c"]),
        # A run that uses no GPU ends the search, without JSON.
        "fit trials result": table("results", APP["wo-fit-report.c"]) - {"no_gpu"},
        "jobs job devices kind": choices("kind"),
        "doctor checks name": set(re.findall(r'Check\("(\w+)"', checks)),
        "doctor checks status": quoted(statuses),
    }


def list_schema_enums():
    """One whose values each have a description is a `oneOf`."""
    enums = {}
    for path, part in walk(PUBLISHED):
        if path[-1:] in (("enum",), ("oneOf",)):
            words = [word for word in path[:-1] if word not in ("$defs", "properties", "items")]
            values = part if path[-1] == "enum" else [each["const"] for each in part]
            enums[" ".join(words)] = set(values) - {None}
    return enums


class Definitions(unittest.TestCase):
    maxDiff = None

    def test_they_are_json_schemas(self):
        for name, schema in PUBLISHED.items():
            with self.subTest(name):
                self.assertEqual(schema["$schema"], Draft202012Validator.META_SCHEMA["$id"])
                Draft202012Validator.check_schema(schema)

    def test_each_command_that_prints_json_has_one(self):
        commands = re.findall(r"^  whyoom ([a-z]\w*)", whyoom("--help").stdout, re.M)
        with_json = {name for name in commands if "  --json " in whyoom(name, "--help").stdout}
        self.assertEqual(with_json, COMMANDS)

    def test_the_page_links_to_each(self):
        links = re.findall(rf"\(schemas/(\w+){SUFFIX}\)", (REFERENCE / "json.md").read_text())
        self.assertEqual(set(links), set(PUBLISHED))

    def test_each_key_has_a_type_and_a_description_with_its_unit(self):
        for path, part in walk(PUBLISHED):
            if describes_a_key(path):
                with self.subTest(path):
                    self.assertTrue(part.keys() & {"type", "$ref", "anyOf"})
                    unit = "bytes" if "bytes" in path[-1] else ""
                    self.assertRegex(part["description"], rf"{unit}.*\.$")

    def test_each_key_that_the_code_can_write_is_described(self):
        """That includes the keys which no test's input leads to."""
        code = "".join(APP[f"wo-{name}.c"] for name in WRITERS)
        written = set(re.findall(r'\(\s*builder,\s*"(\w+)"', code))
        described = {path[-1] for path, _ in walk(PUBLISHED) if describes_a_key(path)}
        self.assertIn("stranded_streams", written)
        self.assertEqual(written - described, set())

    def test_each_enum_has_the_values_that_the_code_has(self):
        in_code, in_schemas = list_code_enums(), list_schema_enums()
        self.assertCountEqual(in_schemas, in_code)
        for name, values in in_code.items():
            with self.subTest(name):
                self.assertEqual(in_schemas[name], values)


if __name__ == "__main__":
    tap.main()
