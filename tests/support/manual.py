"""Following a worked example of the manual as a reader would, block by block."""

import io
import os
import re
import sys
from contextlib import chdir, redirect_stdout
from pathlib import Path

from support.projects import run

DOCS = Path(__file__).parents[2] / "docs"
BLOCK = re.compile(r"```(\w+)\n(.*?)```", flags=re.DOTALL)
NUMBER = re.compile(r"-?\d+(?:\.(\d+))?")


def blocks(page):
    return BLOCK.findall((DOCS / page).read_text(encoding="utf-8"))


def follow(page, folder, mirror):
    """Run the page in a folder. Return what it printed just before each `text` block."""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    environment["MIRROR"] = str(mirror)
    names, printed = {}, []
    for language, text in blocks(page):
        if language == "yaml":
            (folder / "copulf.yaml").write_text(text)
        elif language == "sh":
            run(folder, "bash", "-ec", text.replace("--config", '--config "mirror=$MIRROR"'), env=environment)
        elif language == "python":
            with chdir(folder), redirect_stdout(io.StringIO()) as output:
                exec(text, names)
        elif language == "text":
            printed.append(output.getvalue())
    return printed


def refresh(page, folder, printed):
    """Write into the manual what a page printed and drew."""
    text, outputs = (DOCS / page).read_text(encoding="utf-8"), iter(printed)
    text = BLOCK.sub(lambda block: f"```text\n{next(outputs)}```" if block[1] == "text" else block[0], text)
    (DOCS / page).write_text(text, encoding="utf-8")
    for figure in folder.glob("*.png"):
        (DOCS / "figures" / figure.name).write_bytes(figure.read_bytes())


def agrees(shown, printed):
    """Return whether the words and whole numbers are the same, and the other numbers nearly so."""
    if NUMBER.sub("#", shown).split() != NUMBER.sub("#", printed).split():
        return False
    return all(
        abs(float(one[0]) - float(other[0])) <= (2.01 * 10 ** -min(len(one[1]), 2) if one[1] else 0)
        for one, other in zip(NUMBER.finditer(shown), NUMBER.finditer(printed), strict=True)
    )
