from copulf.figures.goodness import draw_goodness
from copulf.figures.style import save
from copulf.pipeline.job import Job
from copulf.samples.storage import load_sample


def run(job: Job) -> None:
    figure = draw_goodness(load_sample(job.input("sample")), job.read_json("goodness")["models"])
    save(figure, job.outputs["figure"])
