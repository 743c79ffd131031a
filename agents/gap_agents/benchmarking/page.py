"""Results as one self-contained HTML page."""

import base64
from pathlib import Path

import jinja2

from gap_agents.benchmarking import tables
from gap_agents.benchmarking.figures import Pictures
from gap_agents.benchmarking.results import Results


def build(results: Results, pictures: Pictures) -> str:
    """Return the HTML report of a benchmark, with its pictures embedded as PNG."""
    template: jinja2.Template = jinja2.Template(
        (Path(__file__).parent / "page.html").read_text(encoding="utf-8"), autoescape=True
    )
    reasoners = results.main_reasoners
    return template.render(
        results=results,
        overall=[tables.overall(results, name) for name in reasoners],
        by_reasoner=tables.by_reasoner(results),
        by_class=[table for name in reasoners if (table := tables.by_class(results, name))],
        by_task=[(name, table) for name in reasoners for table in tables.by_task(results, name)],
        pictures=pictures,
        last_rows={row.agent: row for row in results.select()},
        addresses={each.name: _address(each.files["png"]) for each in pictures.all},
    )


def _address(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
