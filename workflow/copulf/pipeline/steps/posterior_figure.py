from astropy.table import Table
from matplotlib.figure import Figure

from copulf.core.errors import required
from copulf.figures.galaxies import drawn_or_galaxies
from copulf.figures.posterior import draw_corner
from copulf.figures.style import save
from copulf.models.loading import fit_from_dict
from copulf.pipeline.job import Job
from copulf.reporting.conventions import parameter_name, printed_value
from copulf.samples.storage import load_sample


def run(job: Job) -> None:
    draws, name = Table.read(job.input("draws"), format="ascii.ecsv"), job.settings["name"]
    sample = load_sample(job.input("sample"))

    def draw() -> Figure:
        fit = fit_from_dict(required(job.read_result("joint")))
        printed = {
            parameter_name(each, sample): printed_value(each, draws[each.label])
            for each in fit.model.parameters
        }
        return draw_corner(printed, f"{name}: posterior of the joint fit, n0 = {fit.n0:g}", fit.simulated)

    save(drawn_or_galaxies(draw, name, [sample]), job.outputs["figure"])
