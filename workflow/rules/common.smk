import hashlib
import json
import os
import re
import shlex
import subprocess
import time

from snakemake.common.configfile import load_configfile
from snakemake.settings.types import DeploymentMethod
from snakemake.utils import update_config

from copulf.pipeline.configuration.analysis import load_analysis
from copulf.core.settings import stage_names
from copulf.pipeline.configuration.user_config import read_config
from copulf.core.errors import InputError
from copulf.core.files import require_writable
from copulf.core.paths import PACKAGE, WORKFLOW_ROOT
from copulf.pipeline import fork_server
from copulf.pipeline.digest import code_digest, content_digests
from copulf.pipeline.runner import cause_of_failure


def as_written(config):
    """Snakemake reads YAML 1.1, where 1e-3 is text and 2024_01 a number. Keep only what a parent workflow changed."""
    parsed = {}
    for layer in [*map(load_configfile, workflow.configfiles), workflow.config_settings.config]:
        update_config(parsed, dict(layer))
    written = read_config(list(map(Path, workflow.configfiles)), workflow.config_settings.config_args)
    unchanged = [key for key in config if key in parsed and parsed[key] == config[key]]
    return config | {key: written[key] for key in unchanged if key in written}


try:
    ANALYSIS = load_analysis(as_written(config), workflow.configfiles)
    if not workflow.output_settings.dryrun:
        require_writable(Path("results", ANALYSIS.name))
except InputError as error:
    raise WorkflowError(str(error)) from None

# The report finds the summary by this name.
config["analysis"] = ANALYSIS.name

RESULTS = f"results/{ANALYSIS.name}"
SAMPLE = f"{RESULTS}/{{sample}}"
SUMMARY = f"{RESULTS}/summary"
LOGS = f"{RESULTS}/logs"
STARTED = time.time()

ENVIRONMENT = str(WORKFLOW_ROOT / "envs" / "environment.yaml")
LAUNCHER = str(PACKAGE / "pipeline" / "launch.py")
IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
# Files and settings go in as two lines of standard input, which unlike an argument has no limit on its length.
RUN_STEP = "{params.command}{params.settings:q} {params.step} {log:q}"


def one_of(names):
    """Make a wildcard constraint; with no names it matches nothing."""
    return "|".join(map(re.escape, names)) or "(?!)"


def as_json(settings, **options):
    """The report puts params in a <script> as they are, which `</script>` in a note would end."""
    return json.dumps(settings, **options).replace("<", "\\u003c")


def by_name(files):
    return {name: [paths] if isinstance(paths, str) else list(paths) for name, paths in files.items()}


def launch_with_files(wildcards, input, output):
    """Snakemake does not track a param that takes `output`, so moving the environment reruns nothing."""
    files = as_json({"inputs": by_name(input), "outputs": by_name(output)})
    launcher = ["python" if IN_CONDA else sys.executable, "-P", LAUNCHER]
    first_line = shlex.quote(f"{files}\n")
    return f"{shlex.join(launcher)} <<< {first_line}"


def start_fork_server():
    """A job on a cluster, or in an environment of its own, starts Python afresh."""
    if sys.platform == "linux" and workflow.local_exec and not workflow.deployment_settings.deployment_method:
        fork_server.start([sys.executable, "-P", LAUNCHER])


def settings_of(*stages):
    """Give the keys of these schemas, for the job's sample."""

    def for_sample(wildcards):
        return as_json(ANALYSIS.settings(wildcards.sample, *stages))

    return for_sample


def settings_of_all(samples, *stages):
    def for_analysis(wildcards):
        return as_json(
            {"analysis": ANALYSIS.name, "samples": [ANALYSIS.settings(s, *stages) for s in samples]}
        )

    return for_analysis


def reported(stem, suffixes, caption, category):
    """Return the files of one result. The first goes in the report, with the caption report/CAPTION.rst."""
    labels = {"sample": "all" if category == "Summary" else category, "result": caption.replace("_", " ")}
    caption_file = str(WORKFLOW_ROOT / "workflow" / "report" / f"{caption}.rst")
    shown = report(stem + suffixes[0], caption=caption_file, category=category, labels=labels)
    return [shown, *(stem + suffix for suffix in suffixes[1:])]


def figure(stem, caption, category="{sample}"):
    return reported(stem, [".png", ".pdf"], caption, category)


def table(stem, caption, category="{sample}"):
    return reported(stem, [".ecsv", ".tex"], caption, category)


def digest_of(step):
    """Defer the digest, so that only the steps in the DAG are parsed."""

    def digest(wildcards):
        return code_digest(step)

    return digest


def digest_of_templates(wildcards):
    """An edit to a template or a caption remakes the pages and tables."""
    files = [
        *(PACKAGE / "reporting" / "templates").iterdir(),
        *(WORKFLOW_ROOT / "workflow" / "report").iterdir(),
    ]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files))).hexdigest()[:16]


def step(name, settings):
    """Return the params of a rule that runs pipeline/steps/NAME.py."""
    return {"step": name, "command": launch_with_files, "settings": settings, "code": digest_of(name)}


wildcard_constraints:
    sample=one_of(ANALYSIS.samples),
