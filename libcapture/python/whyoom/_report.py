"""whyoom.report(): the interactive report, in a notebook or as a file."""

from __future__ import annotations

import html
import os
import tempfile
from pathlib import Path

from . import _cells, _recording
from ._ask_command import ask

NO_RECORDING = (
    "nothing is being recorded: run `%load_ext whyoom` in a notebook or whyoom.start() in a "
    "script first, or pass a recording's path"
)
WITHOUT_HTML = 'This front end shows no HTML. whyoom.report(output="report.html") writes a file.'

# A frame's page takes its preferred theme from the frame's color-scheme.
FRAME = """<style>
[data-jp-theme-light="true"] .whyoom-report, .vscode-light .whyoom-report {{ color-scheme: light }}
[data-jp-theme-light="false"] .whyoom-report, .vscode-dark .whyoom-report {{ color-scheme: dark }}
</style>
<iframe class="whyoom-report" title="Whyoom's report" sandbox="allow-scripts" srcdoc="{page}"
 style="box-sizing: border-box; width: 100%; height: {height}px; border: 1px solid #8884;
 border-radius: 6px"></iframe>"""


def _export(recording: Path, output: Path) -> None:
    ask("export", recording.absolute(), "--format=html", f"--output={output.absolute()}")


def _show(recording: Path, height: int) -> None:
    with tempfile.TemporaryDirectory(prefix="whyoom-") as folder:
        output = Path(folder, "report.html")
        _export(recording, output)
        page = output.read_text(encoding="utf-8")
    frame = FRAME.format(page=html.escape(page), height=int(height))
    _cells.find_shell().display_pub.publish({"text/html": frame, "text/plain": WITHOUT_HTML})


def report(
    recording: str | os.PathLike[str] | None = None,
    *,
    output: str | os.PathLike[str] | None = None,
    height: int = 800,
) -> Path | None:
    """Show the interactive report of this process's recording so far, or of a file.

    A notebook shows it under the cell, `height` pixels high. Elsewhere, or with `output`, it is
    written to that file, by default the recording's name with `.html` in the working folder, and
    the path is returned. It raises RuntimeError without a recording or the `whyoom` command.
    """
    path = _recording.bring_up_to_date() if recording is None else Path(recording)
    if path is None:
        raise RuntimeError(NO_RECORDING)
    if output is None and hasattr(_cells.find_shell(), "kernel"):
        _show(path, height)
        return None
    page = Path(f"{path.absolute().stem}.html" if output is None else output).absolute()
    _export(path, page)
    return page
