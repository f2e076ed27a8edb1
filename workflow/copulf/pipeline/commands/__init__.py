"""What the `copulf` command does, besides running Snakemake."""
