"""Finds a sample's outliers once, for every fit. It takes a model, and so is kept apart from the selection."""

from dataclasses import replace

import numpy as np

from copulf.models.smooth.outliers import marked
from copulf.pipeline.job import Job
from copulf.samples.storage import load_sample, load_samples, save_sample, save_samples


def run(job: Job) -> None:
    sample = marked(load_sample(job.input("sample")))
    variants = load_samples(job.input("variants"))
    for label, variant in variants.items():
        if variant.is_outlier is None:
            variants[label] = replace(variant, is_outlier=np.isin(variant.id, sample.outliers))
    save_sample(sample, job.output("sample"))
    save_samples(variants, job.output("variants"))
