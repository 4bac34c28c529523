"""The shared library as other programs see it, and as the CUDA Toolkit does."""

import os
import re
import shutil
from pathlib import Path

from command import SOURCE
from harness import BUILD, MIB, PACKAGE, CaptureTest
from recording import Recording
from tap import main

LIBRARY = PACKAGE / "libwhyoom-capture.so"
SOURCES = SOURCE / "libcapture"
EXAMPLE = SOURCES / "example" / "arena.cu"
SAMPLE = 35

# Before glibc 2.34 these were separate files.
PARTS_OF_LIBC = r"libc\.so|libdl\.so|libpthread\.so|ld-linux"

OLDEST_GLIBC = (2, 17)
# The headers of an older glibc turn these into calls that it has.
RENAMED_BY_HEADERS = r"[fl]?stat(64)?|fcntl64|__isoc23_\w+"

DRIVER_CHECK = """
#include <assert.h>
#include <cuda.h>

static_assert(sizeof(CUresult) == sizeof(unsigned), "CUresult");
static_assert(sizeof(CUstreamCaptureMode) == sizeof(unsigned), "CUstreamCaptureMode");
#define WC_CU_RESULT CUresult
#define WC_CU_CAPTURE_MODE CUstreamCaptureMode
#define WC_CU_ATTRIBUTE CUdevice_attribute
#include "writer/wc-driver.h"

static_assert(WC_CU_SUCCESS == CUDA_SUCCESS, "success");
static_assert(WC_CU_CAPTURE_MODE_RELAXED == CU_STREAM_CAPTURE_MODE_RELAXED, "relaxed");
static_assert(WC_CU_INTEGRATED == CU_DEVICE_ATTRIBUTE_INTEGRATED, "integrated");
static_assert(WC_CU_PCI_BUS == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, "bus");
static_assert(WC_CU_PCI_DEVICE == CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID, "device");
static_assert(WC_CU_PCI_DOMAIN == CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, "domain");

#define CHECK(member, symbol, parameters) \\
  static_assert(__builtin_types_compatible_p(__typeof__(&symbol), CUresult(*) parameters), #symbol);
WC_DRIVER_CALLS(CHECK)
"""


class Linking(CaptureTest):
    def test_needs_only_libc(self):
        needed = re.findall(
            r"NEEDED.*\[(.*)\]", self.run_command(["readelf", "-d", LIBRARY]).stdout
        )
        self.assertIn("libc.so.6", needed)
        self.assertEqual([name for name in needed if not re.match(PARTS_OF_LIBC, name)], [])

    def glibc_symbols(self, library, kind):
        """Pairs of a name and a version."""
        listing = self.run_command(["nm", "--dynamic", kind, library]).stdout
        found = re.findall(r"(\w+)@@?GLIBC_(\d+)\.(\d+)", listing)
        return [(name, (int(major), int(minor))) for name, major, minor in found]

    def test_calls_only_what_the_oldest_glibc_has(self):
        """glibc keeps each function's first version. This cannot see constants that are too new."""
        loaded = re.findall(r"/\S+", self.run_command(["ldd", LIBRARY]).stdout)
        old = {
            name
            for library in loaded
            for name, version in self.glibc_symbols(library, "--defined-only")
            if version <= OLDEST_GLIBC
        }
        self.assertNotIn("memfd_create", old)
        used = {name for name, _ in self.glibc_symbols(LIBRARY, "--undefined-only")}
        self.assertIn("pthread_create", used)
        too_new = [name for name in used - old if not re.fullmatch(RENAMED_BY_HEADERS, name)]
        self.assertEqual(too_new, [])

    def test_exports_only_its_headers(self):
        listing = self.run_command(["nm", "--dynamic", "--defined-only", "-j", LIBRARY]).stdout
        names = ("whyoom.h", "wc-private-api.h", "runner/wc-runner.h")
        headers = "".join((SOURCES / name).read_text() for name in names)
        declared = re.findall(r"^WHYOOM_API .*?(\w+)\(", headers, re.MULTILINE)
        self.assertIn("whyoom_start", declared)
        self.assertCountEqual(listing.split(), declared)

    def test_header_is_strict_c99(self):
        self.run_command(
            ["cc", "-std=c99", "-pedantic-errors", "-fsyntax-only", SOURCES / "whyoom.h"]
        )


class Toolkit(CaptureTest):
    def setUp(self):
        super().setUp()
        home = os.environ.get("CUDA_HOME", "/usr/local/cuda")
        self.nvcc = shutil.which("nvcc") or shutil.which("nvcc", path=f"{home}/bin")
        if self.nvcc is None:
            self.skipTest("there is no CUDA Toolkit; put nvcc on PATH or set CUDA_HOME")
        self.root = Path(self.nvcc).resolve().parents[1]
        self.cc = ["cc", "-std=c11", "-D_GNU_SOURCE", "-isystem", self.root / "include"]

    def check_driver(self, source, status):
        (self.folder / "check.c").write_text(source)
        return self.run_command([*self.cc, "-I", SOURCES, "-fsyntax-only", "check.c"], status)

    def test_driver_declarations(self):
        self.check_driver(DRIVER_CHECK, 0)
        wrong = DRIVER_CHECK + "CHECK(get_memory, cuMemGetInfo_v2, (unsigned *, unsigned *))"
        self.assertIn("static assertion failed", self.check_driver(wrong, 1).stderr)

    def test_driver_calls_have_their_current_names(self):
        """cuda.h renames a call with a macro when it gets a new version."""
        names = re.findall(r"X\(\w+, (cu\w+)", (SOURCES / "writer" / "wc-driver.h").read_text())
        plain = " ".join(name.removesuffix("_v2") for name in names)
        (self.folder / "names.c").write_text(f"#include <cuda.h>\n{plain}\n")
        output = self.run_command([*self.cc, "-E", "-P", "names.c"]).stdout
        self.assertEqual(output.splitlines()[-1].split(), names)
        self.assertTrue(names)

    def build_standin(self):
        left_out = ("cublas.c", "cupti.c")
        sources = (SOURCE / "tests" / "torch" / "standin").glob("*.c")
        flags = ["-w", "-fPIC", "-shared", "-pthread", "-Wl,-soname,libcuda.so.1,-Bsymbolic"]
        kept = [path for path in sources if path.name not in left_out]
        self.run_command([*self.cc, *flags, "-o", "libcuda.so.1", *kept])
        return str(self.folder / "libcuda.so.1")

    def build_example(self):
        query = ["pkg-config", "--cflags", "--libs", "whyoom-capture"]
        flags = self.run_command(query, PKG_CONFIG_PATH=str(BUILD / "meson-uninstalled")).stdout
        # In a sanitized build the shared library needs a runtime that nvcc does not link.
        (self.folder / "libwhyoom-capture.so").symlink_to(LIBRARY)
        (self.folder / "libwhyoom-capture.so.0").symlink_to(LIBRARY)
        is_plain = (
            "san.so" not in self.run_command(["ldd", BUILD / "libcapture" / LIBRARY.name]).stdout
        )
        folder = BUILD / "libcapture" if is_plain else self.folder
        options = ["-Werror=all-warnings", "-cudart=shared", *([] if is_plain else ["-L."])]
        self.run_command([self.nvcc, EXAMPLE, "-o", "arena", *options, *flags.split()])
        return f"{folder}:{self.root / 'lib64'}"

    def test_example(self):
        done = self.run_command(
            ["./arena"], LD_LIBRARY_PATH=self.build_example(), LD_PRELOAD=self.build_standin()
        )
        path = Path(done.stdout.strip())
        report = self.ask("explain", path)
        lines = EXAMPLE.read_text().splitlines()
        (leak,) = report["leaks"]
        self.assertIn("/* the leak */", lines[leak["line"] - 1])
        self.assertEqual((leak["bytes_per_step"], leak["leaked_bytes"]), (1_000_000, 63_000_000))
        self.assertEqual([oom["cause"] for oom in report["ooms"]], ["leak"])
        self.assertEqual(report["warnings"], [])

        # The stand-in's context and capacity, through the driver's API.
        sample = [event for event in Recording(path).events if event.type == SAMPLE][-1]
        self.assertEqual((sample.address, sample.size), (300 * MIB, 8192 * MIB))


if __name__ == "__main__":
    main()
