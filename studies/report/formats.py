"""A table as HTML, LaTeX and CSV."""

import re
from collections.abc import Callable, Iterator
from html import escape
from itertools import groupby

from django.utils.safestring import SafeString, mark_safe

from pipeline.streams import csv_text
from studies.corpus.gate import PROVISIONAL, STALE
from studies.report.exhibits import Cell, Number, Source, Table

MARKS = {PROVISIONAL: "†", STALE: "‡"}
LEGEND = {"†": "Provisional: experts have not checked every step.", "‡": "Stale: its inputs have changed."}
LATEX = str.maketrans(
    {each: f"\\{each}" for each in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": "$<$", ">": "$>$", "−": "$-$", "×": r"$\times$", "²": "$^2$", "†": r"$^\dagger$", "‡": r"$^\ddagger$"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # which, first in a row, would belong to the line break before it
    | dict.fromkeys(map(chr, range(32)), " ")
)


def numeric(table: Table) -> list[bool]:
    return [any(isinstance(row.cells[at], Number) for row in table.rows) for at in range(len(table.header))]


def cell_html(cell: Cell, source: Source, site: str) -> str:
    """`site` goes before each link."""
    if not isinstance(cell, Number) or cell.value is None:
        return escape(cell if isinstance(cell, str) else cell.text)
    interval = cell.interval and f' <span class="interval">{escape(cell.interval)}</span>'
    return f'<a href="{escape(site + (cell.link or source.page))}">{escape(cell.text)}</a>{interval}'


def source_html(source: Source, site: str) -> SafeString:
    links = {f"run {source.run.pk}": source.run.get_absolute_url()} if source.run else {}
    links |= {"votes": source.votes} if source.votes else {}
    tag = source.status and f'<span class="tag {source.status}">{source.status}</span> '
    return mark_safe(tag + " ".join(f'<a href="{escape(site + link)}">{name}</a>' for name, link in links.items()))


def html_rows(table: Table, site: str) -> SafeString:
    """Not by a template, which is ten times as slow over a report's thousands of cells."""
    kinds = ['<td class="number">' if each else "<td>" for each in numeric(table)]
    kinds[-1], rows = '<td class="paper">' if table.header[-1] == "Paper" else kinds[-1], []
    for shared, group in groupby(table.rows, lambda row: row.source):
        members = list(group)
        source = f'<td class="source" rowspan="{len(members)}">{source_html(shared, site)}</td>'
        for at, row in enumerate(members):
            first, *others = (cell_html(cell, row.source, site) for cell in row.cells)
            cells = "".join(f"{kind}{cell}</td>" for kind, cell in zip(kinds[1:], others, strict=True))
            rows.append(f'<tr><th scope="row">{first}</th>{cells}{"" if at else source}</tr>')
    return mark_safe("\n".join(rows))


def latex(table: Table) -> Iterator[str]:

    def line(cells: list[str]) -> str:
        return " & ".join(each.translate(LATEX) for each in cells) + " \\\\\n"

    marks = sorted({MARKS[row.source.status] for row in table.rows if row.source.status in MARKS})
    runs = sorted({row.source.run.pk for row in table.rows if row.source.run})
    bracketed = any(isinstance(cell, Number) and cell.interval for row in table.rows for cell in row.cells)
    notes = [
        f"{table.title}.",
        table.note,
        "Brackets hold 95% intervals." * bracketed,
        *(mark + LEGEND[mark] for mark in marks),
    ]
    yield f"% Needs \\usepackage{{booktabs,adjustbox}}. Runs: {', '.join(map(str, runs)) or 'none'}.\n"
    caption, columns = " ".join(filter(None, notes)).translate(LATEX), "".join("lr"[each] for each in numeric(table))
    yield f"\\begin{{table}}\n\\centering\n\\caption{{{caption}}}\n\\label{{tab:{table.name}}}\n"
    yield "\\begin{adjustbox}{max width=\\linewidth,max totalheight=0.85\\textheight}\n"
    yield f"\\begin{{tabular}}{{{columns}}}\n\\toprule\n{line(list(table.header))}\\midrule\n"
    for row in table.rows:
        first, *others = (
            each if isinstance(each, str) else f"{each.text} {each.interval}".strip() for each in row.cells
        )
        yield line([first + MARKS.get(row.source.status, ""), *others])
    yield "\\bottomrule\n\\end{tabular}\n\\end{adjustbox}\n\\end{table}\n"


def records(table: Table) -> list[dict[str, object]]:
    """Numbers are unrounded, and an interval has two columns of its own."""
    names = [re.sub(r"\W+", "_", re.sub("’s?", "", each.lower())) for each in table.header]
    bounded = {
        at for row in table.rows for at, cell in enumerate(row.cells) if isinstance(cell, Number) and cell.interval
    }
    found: list[dict[str, object]] = []
    for row in table.rows:
        found.append(record := dict[str, object]())
        for at, (name, cell) in enumerate(zip(names, row.cells, strict=True)):
            record[name] = cell.value if isinstance(cell, Number) else cell or None
            record |= {f"{name}_{end}": getattr(cell, end, None) for end in ("low", "high") if at in bounded}
        record |= {"status": row.source.status or None, "run": row.source.run and row.source.run.pk}
    return found


TABLE_FORMATS: dict[str, tuple[str, Callable[[Table], Iterator[str]]]] = {
    "tex": ("application/x-tex", latex),
    "csv": ("text/csv", lambda table: csv_text(records(table))),
}
