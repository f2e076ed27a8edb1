from copulf.figures.columns import draw_columns
from copulf.figures.style import save
from copulf.samples.storage import load_sample
from copulf.steps.job import Job


def run(job: Job) -> None:
    save(
        draw_columns(load_sample(job.input("sample")), job.settings["compare_columns"]), job.outputs["figure"]
    )
