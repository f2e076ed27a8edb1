from copulf.figures.columns import draw_columns
from copulf.figures.style import save
from copulf.pipeline.job import Job
from copulf.samples.storage import load_sample


def run(job: Job) -> None:
    save(
        draw_columns(load_sample(job.input("sample")), job.settings["compare_columns"]), job.outputs["figure"]
    )
