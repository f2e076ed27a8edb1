from copulf.figures.style import save
from copulf.figures.vine_model import draw_pairs, draw_slices, draw_trees
from copulf.figures.vine_physical import draw_mass_functions, draw_prediction, draw_ratios
from copulf.pipeline.job import Job
from copulf.reporting.vine_tables import write_models, write_parameters
from copulf.samples.storage import load_sample
from copulf.vines.configured import predicted_band
from copulf.vines.result import VineFit


def run(job: Job) -> None:
    sample, vine, joint = load_sample(job.input("sample")), job.read_json("vine"), job.read_json("joint")
    saved = {"fitted marginals" if vine["free"]["names"] else "given marginals": vine, "joint fit": joint}
    fits = {label: VineFit.from_dict(entry) for label, entry in saved.items() if "skipped" not in entry}
    figures = {
        "trees": draw_trees(sample, fits),
        "pairs": draw_pairs(sample, fits),
        "slices": draw_slices(sample, *list(fits.items())[-1]),
        "ratios": draw_ratios(sample, vine, joint),
        "sums": draw_mass_functions(sample, vine, joint),
        "prediction": draw_prediction(sample, joint, predicted_band(sample, job.settings)),
    }
    for name, figure in figures.items():
        save(figure, job.outputs[name])
    saved |= {f"comparison: {name}": entry for name, entry in vine["comparisons"].items()}
    write_parameters(job.outputs["parameters"], sample, saved)
    write_models(job.outputs["models"], sample, saved)
