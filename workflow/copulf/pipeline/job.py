"""What a step is handed: its files and its settings."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from copulf import __version__
from copulf.core.errors import Result, as_dict
from copulf.core.files import read_result, sha256, write_json
from copulf.core.seeds import sample_seed

_RECORDED_PACKAGES = ("numpy", "scipy", "astropy", "pandas")


@dataclass(frozen=True)
class Job:
    inputs: dict[str, list[Path]]
    outputs: dict[str, list[Path]]
    """These are temporary paths, with the final suffix. They take their real names when the step has succeeded."""
    settings: dict[str, Any]

    def input(self, name: str) -> Path:
        (path,) = self.inputs[name]
        return path

    def output(self, name: str) -> Path:
        (path,) = self.outputs[name]
        return path

    @property
    def seed(self) -> list[int]:
        return sample_seed(self.settings["seed"], self.settings["name"])

    def provenance(self) -> dict[str, Any]:
        versions = {"copulf": __version__} | {package: version(package) for package in _RECORDED_PACKAGES}
        checksums = {str(path): sha256(path) for paths in self.inputs.values() for path in paths}
        return {"settings": self.settings, "versions": versions, "input_sha256": checksums}

    def read_result(self, name: str) -> Result:
        return read_result(self.input(name))

    def read_results(self, name: str) -> list[Result]:
        return [read_result(path) for path in self.inputs.get(name, ())]

    def write_json(self, name: str, result: Result) -> None:
        write_json(self.output(name), {**as_dict(result), "provenance": self.provenance()})
