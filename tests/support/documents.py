"""Pages as a reader sees them, and LaTeX as a journal sets it."""

import re
import shutil
import subprocess
from html import unescape
from urllib.parse import unquote

import pytest

from copulf.core.settings import schema, stage_names

# This is the narrowest text block of the two-column astronomy journals.
_JOURNAL = r"""\documentclass[twocolumn]{article}
\setlength{\textwidth}{504pt}\setlength{\textheight}{660pt}\setlength{\oddsidemargin}{-20pt}\setlength{\topmargin}{-50pt}
\usepackage{natbib}\sloppy
"""


def text_of(page):
    """Subscripts come back as they are in plain text, as in L_FUV."""
    page = re.sub(r"<style>.*?</style>", "", page, flags=re.DOTALL).replace("<sub>", "_")
    page = re.sub(r"<[^>]*>", "", re.sub(r"</(td|th|p|li|div)>", " ", page))
    return " ".join(unescape(page).split())


def follow_links(start):
    """Return every file that can be reached from a page, and fail on a link that leads nowhere."""
    reached, pending = set(), [start.resolve()]
    while pending:
        reached.add(page := pending.pop())
        source = page.read_text() if page.suffix == ".html" else ""
        for link in re.findall(r'(?:href|src)="(?!data:)([^"]*)"', source):
            path, _, anchor = unescape(link).partition("#")
            target = (page.parent / unquote(path)).resolve() if path else page
            assert target.is_file(), (page, link)
            assert not anchor or f'id="{anchor}"' in target.read_text(), (page, link)
            pending += [target] * (target not in reached)
    return reached


def typeset(folder, body, bibliography=None):
    """Return LaTeX's errors, its unknown citations, and whatever overruns the page."""
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex on the PATH")
    commands = [["pdflatex", "-interaction=nonstopmode", "paper"]]
    if bibliography:
        (folder / "references.bib").write_text(bibliography)
        body += r"\bibliographystyle{plainnat}\bibliography{references}"
        commands += [["bibtex", "paper"], *commands, *commands]
    (folder / "paper.tex").write_text(f"{_JOURNAL}\\begin{{document}}\n{body}\n\\end{{document}}\n")
    runs = [subprocess.run(command, cwd=folder, capture_output=True, check=False) for command in commands]
    log = (folder / "paper.log").read_text(errors="replace")
    problems = re.findall(
        r"^!.*|^Overfull.*|Float too large.*|Citation .* undefined", log, flags=re.MULTILINE
    )
    return problems + [run.stdout[-300:] for run in runs if run.returncode]


def keys_in_sentences(page, bands):
    """Return the keys of configs and result files that a page's text has.

    A user's own conditions and the column of keys to add are set as code, and are no part of a sentence.
    """
    keys = {key for stage in stage_names() for key in _keys_of(schema(stage)) if "_" in key}
    pattern = "|".join([*keys, r"log_l_\w+", r"\w+_(?:err|star|density|fraction)", *map(re.escape, bands)])
    page = re.sub(r"<(code|kbd)>[^<]*</\1>|<sub>[^<]*</sub>", "", page)
    return re.findall(rf"\S* ?(?<![\w“])(?:{pattern})\b", text_of(page))


def _keys_of(node):
    if isinstance(node, dict):
        yield from node.get("properties", ())
        yield from (key for child in node.values() for key in _keys_of(child))
