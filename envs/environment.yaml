# What the jobs need, for `--sdm conda`. Snakemake is not on conda-forge: `pip install .` adds it.
name: copulf
channels:
  - conda-forge
dependencies:
  - python >=3.11,<3.14
  - pip
  - astropy-base >=7
  - corner >=2.2
  - emcee >=3.1
  - filelock >=4.2
  - h5py >=3.11
  - jinja2 >=3.1
  - jsonschema >=4.18
  - matplotlib-base >=3.9
  - mocpy >=0.17
  - numpy >=2.1
  - pandas >=2.2
  - pyarrow >=17
  - pyvo >=1.7
  - pyyaml >=6
  - requests >=2.32
  - ruamel.yaml >=0.18
  - scipy >=1.15
  - simpleeval >=1.0.6,<2
  - pip:
      - astroquery ==0.4.12
