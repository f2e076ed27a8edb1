cores: all
keep-going: true
# Results up to this size are compared by content, so a copy with new dates reruns nothing.
max-checksum-file-size: 200MB
rerun-incomplete: true
scheduler: greedy
