"""Renders the answers of wo-cell-json.c as HTML for a notebook, and as text for a terminal."""

from __future__ import annotations

import html
import re
import textwrap
from collections.abc import Iterator
from typing import Any

# An answer has a `headline`, `sections`, and perhaps `is_alarm` and a `curve` of bytes. A section
# has `paragraphs`, `points` or `rows`, and perhaps a `heading` and `is_fix`.
Answer = dict[str, Any]
Section = dict[str, Any]

TEXT_WIDTH = 80
CODE_WIDTH = 40
BARS = " ▁▂▃▄▅▆▇█"
PLOT_HEIGHT = 72
CODE = re.compile("[“„]((?:%|del )[^”“]+)[”“]")

# The text keeps the page's color, and these read on a light page and on a dark one.
ALARM = "#e5484d"
ACCENT = "#3e8ee8"
FAINT = "#8881"
DIM = "opacity: 0.7"


def _escape(text: str) -> str:
    code = r'<code style="background: #8883; padding: 1px 4px; white-space: nowrap">\1</code>'
    return CODE.sub(code, html.escape(text))


def _tag(name: str, style: str, content: str) -> str:
    return f'<{name} style="{style}">{content}</{name}>'


def _draw(curve: list[int]) -> str:
    """From no bytes to the peak. The dashed line is what was in use before the cell."""
    top = max(*curve, 1)
    heights = [round(100 - 98 * value / top, 1) for value in curve]
    outline = f"M0 {heights[0]}" + "".join(f"V{height}h1" for height in heights)
    stroke = 'fill="none" vector-effect="non-scaling-stroke"'
    return (
        f'<svg viewBox="0 0 {len(curve)} 100" preserveAspectRatio="none" role="img" '
        f'aria-label="Allocated memory during the cell" style="display: block; width: 100%; '
        f'height: {PLOT_HEIGHT}px; margin: 8px 0 0">'
        f'<path d="{outline}V100H0Z" fill="{ACCENT}" fill-opacity="0.25"/>'
        f'<path d="{outline}" {stroke} stroke="{ACCENT}" stroke-width="1.5"/>'
        f'<path d="M0 {heights[0]}H{len(curve)}" {stroke} stroke="#888" stroke-dasharray="4 3"/>'
        "</svg>"
    )


def _row_to_html(row: dict[str, Any]) -> str:
    value = _tag("span", "text-align: right", html.escape(row["value"]))
    label = _tag("span", "", html.escape(row["label"]))
    style = f"overflow: hidden; text-overflow: ellipsis; white-space: pre; background: none; {DIM}"
    return value + label + _tag("code", style, html.escape(row["code"] or ""))


def _section_to_html(section: Section) -> Iterator[str]:
    if section.get("heading"):
        yield _tag("div", "margin: 10px 0 2px; font-weight: 600", html.escape(section["heading"]))
    weight = "; font-weight: 600" if section.get("is_fix") else ""
    for paragraph in section.get("paragraphs", ()):
        yield _tag("div", f"margin: 8px 0 0{weight}", _escape(paragraph))
    if points := section.get("points"):
        items = "".join(f"<li>{_escape(point)}</li>" for point in points)
        yield _tag("ul", "margin: 0; padding-left: 1.5em", items)
    if rows := section.get("rows"):
        columns = "grid-template-columns: 5.5em auto minmax(0, 1fr); column-gap: 1em"
        style = f"display: grid; {columns}; align-items: baseline"
        yield _tag("div", style, "".join(map(_row_to_html, rows)))


def _to_html(answer: Answer) -> str:
    parts = [_tag("div", "font-size: 1.15em; font-weight: 600", html.escape(answer["headline"]))]
    if "curve" in answer:
        parts.append(_draw(answer["curve"]))
    for section in answer["sections"]:
        parts += _section_to_html(section)
    style = (
        f"max-width: 62em; margin: 6px 0; padding: 10px 14px; background: {FAINT}; "
        f"border-left: 4px solid {ALARM if answer.get('is_alarm') else ACCENT}; "
        "line-height: 1.5; overflow-wrap: anywhere"
    )
    # Or else a name with dollar signs in it would be set as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{"".join(parts)}</div>'


def _sketch(curve: list[int]) -> str:
    n_columns = min(len(curve), TEXT_WIDTH)
    ends = [len(curve) * column // n_columns for column in range(n_columns + 1)]
    peaks = (max(curve[ends[column] : ends[column + 1]]) for column in range(n_columns))
    top = max(*curve, 1)
    return "".join(BARS[round((len(BARS) - 1) * peak / top)] for peak in peaks)


def _wrap(text: str, first: str = "", later: str = "") -> str:
    return textwrap.fill(
        text,
        TEXT_WIDTH,
        initial_indent=first,
        subsequent_indent=later,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _section_to_text(section: Section) -> str:
    lines = [f"{section['heading']}:"] if section.get("heading") else []
    lines += map(_wrap, section.get("paragraphs", ()))
    lines += (_wrap(point, "  - ", "    ") for point in section.get("points", ()))
    rows = section.get("rows", ())
    width = max((len(row["label"]) for row in rows), default=0)
    for row in rows:
        code = row["code"] or ""
        if len(code) > CODE_WIDTH:
            code = f"{code[: CODE_WIDTH - 1]}…"
        lines.append(f"{row['value']:>10}  {row['label']:{width}}  {code}".rstrip())
    return "\n".join(lines)


def _to_text(answer: Answer) -> str:
    parts = [_wrap(answer["headline"])]
    if "curve" in answer:
        parts.append(_sketch(answer["curve"]))
    return "\n\n".join(["", *parts, *map(_section_to_text, answer["sections"])])[1:]


def show(shell: Any, answer: Answer) -> None:
    shell.display_pub.publish({"text/html": _to_html(answer), "text/plain": _to_text(answer)})
