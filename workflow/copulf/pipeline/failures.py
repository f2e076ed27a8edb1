"""Why jobs failed, gathered from their logs."""

from pathlib import Path

ERROR_MARK = "Error: "


def causes_of_failure(logs: Path, since: float) -> str:
    """Snakemake's own account of a failure is long, and buries the one message that says what to do."""
    causes: dict[str, Path] = {}
    for log in sorted(logs.rglob("*.log")):
        if log.stat().st_mtime >= since:
            _, found, cause = ("\n" + log.read_text(encoding="utf-8")).partition("\n" + ERROR_MARK)
            if found:
                causes.setdefault(cause.strip(), log)
    return "".join(f"\nWhy it failed (from {log}):\n{cause}\n" for cause, log in causes.items())
