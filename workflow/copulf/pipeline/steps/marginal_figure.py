from copulf.errors import required
from copulf.figures.marginals import draw_marginals
from copulf.figures.style import save
from copulf.files import read_result
from copulf.fitting.result import fit_from_dict
from copulf.marginals.forms import form_from_dict
from copulf.pipeline.job import Job


def run(job: Job) -> None:
    fitted = {
        band: form_from_dict(marginal["function"])
        for joint in map(read_result, job.inputs.get("joint", []))
        if joint
        for band, marginal in joint["model"]["marginals"].items()
    }
    saved = required(job.read_result("functions"))["bands"]
    own = {band: fit_from_dict(entry) for band, entry in saved.items() if entry}
    save(draw_marginals(required(job.read_result("marginals")), fitted or None, own), job.outputs["figure"])
