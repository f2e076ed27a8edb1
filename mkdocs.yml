# The manual as a site. `mkdocs build --strict` writes it to site/, where it opens with no server or network.
site_name: copulf
use_directory_urls: false
theme: {name: readthedocs, highlightjs: false, navigation_depth: 2}
extra_css: [site/manual.css]
exclude_docs: "*.py"
hooks: [docs/site/hooks.py]
watch: [config, workflow]
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}

markdown_extensions:
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [workflow]
          options:
            docstring_style: numpy
            docstring_section_style: list
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            inherited_members: [density, conditional_pdf, conditional_cdf, conditional_quantile]

nav:
  - index.md
  - Worked examples:
      - tutorial.md
      - example-evolution.md
      - example-gas.md
      - example-dust.md
  - Your data:
      - tables.md
      - catalogues.md
      - matching.md
      - noise.md
      - redshifts.md
  - Running copulf:
      - running.md
      - python.md
      - errors.md
  - Models:
      - smooth.md
      - questions.md
      - functions.md
      - binned.md
      - lines.md
      - copulas.md
      - history.md
  - Method and evidence:
      - method.md
      - paper.md
      - validation.md
      - speed.md
  - Built-in samples:
      - analyses.md
      - sources.md
      - results.md
  - Reference:
      - repository/config/README.md
      - keys.md
      - api.md
  - The project:
      - Overview: repository/README.md
      - development.md
      - repository/CHANGELOG.md
