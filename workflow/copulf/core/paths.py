"""Where the workflow's own files are."""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]
# A wheel carries the workflow inside the package; a checkout has it two folders up.
WORKFLOW_ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]
SNAKEFILE = str(WORKFLOW_ROOT / "Snakefile")
