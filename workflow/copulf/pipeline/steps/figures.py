from copulf.figures.blf import draw_blf, draw_surveyed
from copulf.figures.floor import draw_floor
from copulf.figures.physical import draw_ratios, draw_sfr_function
from copulf.figures.style import save
from copulf.pipeline.job import Job
from copulf.samples.storage import load_sample


def run(job: Job) -> None:
    sample = load_sample(job.input("sample"))
    blf, joint, physical = (job.read_json(name) for name in ("blf", "joint", "physical"))
    save(draw_blf(sample, blf), job.outputs["blf"])
    save(draw_surveyed(sample, blf, joint), job.outputs["surveyed"])
    save(draw_floor(sample, blf), job.outputs["floor"])
    save(draw_ratios(sample, blf, joint, physical), job.outputs["ratio"])
    save(draw_sfr_function(sample, physical), job.outputs["sfr"])
