cores: all
# For every rule that declares no other. The run time is in minutes.
default-resources: {mem_mb: 2000, runtime: 120}
keep-going: true
# Results up to this size are compared by content, so a copy with new dates reruns nothing.
max-checksum-file-size: 200MB
rerun-incomplete: true
scheduler: greedy
