# Downloads are local rules, and stay on the submitting host.
executor: slurm
jobs: 50
local-cores: 2
latency-wait: 60
keep-going: true
rerun-incomplete: true
scheduler: greedy
