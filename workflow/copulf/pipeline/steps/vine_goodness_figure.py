from copulf.figures.style import save
from copulf.figures.vine_model import draw_goodness
from copulf.pipeline.job import Job
from copulf.samples.storage import load_sample


def run(job: Job) -> None:
    save(draw_goodness(load_sample(job.input("sample")), job.read_json("goodness")), job.outputs["figure"])
