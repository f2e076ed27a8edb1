"""Why a job failed, from its log."""

from pathlib import Path

ERROR_MARK = "Error: "


def cause_of_failure(log: Path, since: float) -> str:
    """Snakemake's own account of a failure is long, and buries the one message that says what to do."""
    text = log.read_text(encoding="utf-8") if log.exists() and log.stat().st_mtime >= since else ""
    cause = ("\n" + text).partition("\n" + ERROR_MARK)[2].strip()
    return cause or "The job was stopped with no message: it was interrupted, or ran out of memory or time."
