"""The style of matplotlib figures, and their files."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

DPI = 200
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name with dollar signs is no formula
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,  # TrueType, since publishers refuse Type 3
    "svg.fonttype": "none",  # text stays editable
    "svg.hashsalt": "gap-env",
}
_UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


@contextmanager
def styled() -> Iterator[None]:
    """A context or a decorator, inside which figures have our style."""
    with matplotlib.rc_context(_STYLE):
        yield


def figure_bytes(figure: Figure, kind: str) -> bytes:
    """The content of a "pdf", "svg" or "png" file. The same figure always gives the same bytes."""
    with styled():
        figure.savefig(buffer := io.BytesIO(), format=kind, dpi=DPI, metadata=_UNDATED.get(kind))
    return buffer.getvalue()


def shortened(text: str, most: int) -> str:
    """The end of a text, in at most so many characters. That is where paths differ."""
    return text if len(text) <= most else f"…{text[1 - most :]}"
