import json
import re
import shlex
import time

from snakemake.settings.types import DeploymentMethod

from copulf.pipeline.configuration.analysis import load_analysis
from copulf.pipeline.configuration.schema import stage_names
from copulf.errors import InputError
from copulf.paths import PACKAGE, WORKFLOW_ROOT
from copulf.pipeline.digest import code_digest
from copulf.pipeline.failures import causes_of_failure

try:
    ANALYSIS = load_analysis(config, workflow.configfiles)
except InputError as error:
    raise WorkflowError(str(error)) from None

RESULTS = f"results/{ANALYSIS.name}"
SAMPLE = f"{RESULTS}/{{sample}}"
SUMMARY = f"{RESULTS}/summary"
LOGS = f"{RESULTS}/logs"
STARTED = time.time()
BIVARIATE = ANALYSIS.samples_with(2, 2)
MULTIVARIATE = ANALYSIS.samples_with(3)

ENVIRONMENT = str(WORKFLOW_ROOT / "envs" / "environment.yaml")
IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
# Files and settings go in as two lines of standard input, which unlike an argument has no limit on its length.
RUN_STEP = "{params.command}{params.settings:q} {params.step} {log:q}"


def one_of(names):
    """A wildcard constraint; with no names it matches nothing."""
    return "|".join(map(re.escape, names)) or "(?!)"


def launch_with_files(wildcards, input, output):
    """Snakemake does not track a param that takes `output`, so moving the environment reruns nothing."""

    def by_name(files):
        return {name: [paths] if isinstance(paths, str) else list(paths) for name, paths in files.items()}

    files = json.dumps({"inputs": by_name(input), "outputs": by_name(output)})
    launcher = ["python" if IN_CONDA else sys.executable, "-P", str(PACKAGE / "pipeline" / "launch.py")]
    first_line = shlex.quote(f"{files}\n")
    return f"{shlex.join(launcher)} <<< {first_line}"


def settings_of(*stages):
    """The keys of these schemas, for the job's sample."""

    def for_sample(wildcards):
        return json.dumps(ANALYSIS.settings(wildcards.sample, *stages))

    return for_sample


def settings_of_all(samples, *stages):
    def for_analysis(wildcards):
        return json.dumps(
            {"analysis": ANALYSIS.name, "samples": [ANALYSIS.settings(s, *stages) for s in samples]}
        )

    return for_analysis


def reported(stem, suffixes, caption, category):
    """The files of one result. The first goes in the report, with the caption report/CAPTION.rst."""
    labels = {"result": caption.replace("_", " ")}
    caption_file = str(WORKFLOW_ROOT / "workflow" / "report" / f"{caption}.rst")
    shown = report(stem + suffixes[0], caption=caption_file, category=category, labels=labels)
    return [shown, *(stem + suffix for suffix in suffixes[1:])]


def figure(stem, caption, category="{sample}"):
    return reported(stem, [".png", ".pdf"], caption, category)


def table(stem, caption, category="{sample}"):
    return reported(stem, [".ecsv", ".tex"], caption, category)


def digest_of(step):
    """Deferred, so that only the steps in the DAG are parsed."""

    def digest(wildcards):
        return code_digest(step)

    return digest


wildcard_constraints:
    sample=one_of(ANALYSIS.samples),
