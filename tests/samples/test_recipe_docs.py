"""The configs in docs/catalogues.md do what the page says."""

import re
from pathlib import Path

import yaml

from copulf.pipeline.configuration.analysis import load_analysis
from copulf.samples.recipe.build import build_sample

PAGE = (Path(__file__).parents[2] / "docs/catalogues.md").read_text(encoding="utf-8")
FILES = {
    "field.csv": "id,z_spec,agn,nuv,f24,e24\na,0.7,0,24,5,5\nb,0.7,0,99,90,5\nc,0.7,1,22,90,5\nd,0.7,0,25,70,5\n",
    "optical.csv": "name,ra,dec,class\na,1,1,galaxy\nb,2,2,galaxy\nc,3,3,star\nd,4,4,galaxy\n",
    "spectra.csv": "name,z,halpha\na,0.1,60\nb,0.1,70\nc,0.1,80\n",
    "a100.csv": "id,Dist,Vhelio,W50,HIflux,sigflux,HIcode\na,50,3500,200,3,0.1,1\nb,9,600,50,9,1,1\nc,9,600,50,9,1,2\n",
    "south.csv": "id,z,f24\na,0.7,30\nc,0.7,20\n",
    "north.csv": "id,z,f24\nb,0.7,70\nd,0.7,30\n",
    "radio.csv": "ra,dec,flux\n2,2,0.3\n",
}


def test_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)
    limits = []
    for example in re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL):
        (settings,) = load_analysis(yaml.safe_load(example)).samples.values()
        sample = build_sample(settings)
        assert sample.id.tolist() == ["a", "b"]
        limits.append([band.is_limit.tolist() for band in sample.bands.values()])
    assert limits == [
        [[False, True], [True, False]],
        [[False, False], [True, False]],
        [[False] * 2],
        [[False] * 2] * 2,
    ]
