from copulf.catalogs.archives import plan

SOURCES = f"{RESULTS}/sources"

try:
    plan.check_plan(ANALYSIS.sources)
except InputError as error:
    raise WorkflowError(str(error)) from None

DOWNLOADS = {
    plan.saved_as(name, source): name for name, source in ANALYSIS.sources.items() if plan.is_download(source)
}
QUERIES = [name for name, source in ANALYSIS.sources.items() if plan.is_query(source)]


def source_path(name):
    """The file that holds a source as it arrived."""
    source = plan.source_named(name, ANALYSIS.sources)
    return source.get("file") or f"{SOURCES}/{plan.saved_as(name, source)}"


def parent_paths(wildcards):
    return [source_path(parent) for parent in plan.parents(wildcards.source, ANALYSIS.sources)]


def local_files(names):
    """The user's own copies among these sources. The others are judged by their pins and requests."""
    sources = [plan.source_named(name, ANALYSIS.sources) for name in names]
    return [source["file"] for source in sources if "file" in source]


def query_content(wildcards):
    """A mirror's records hold the checksums of its replies."""
    replies = Path(ANALYSIS.mirror or "", f"{wildcards.source}.replies")
    records = sorted(replies.glob("*.json")) if ANALYSIS.mirror else []
    return content_digests(local_files(plan.parents(wildcards.source, ANALYSIS.sources)) + records)


def download_checksum(wildcards):
    return ANALYSIS.sources[DOWNLOADS[wildcards.download]]["sha256"]


def query_request(wildcards):
    return as_json(plan.request_of(wildcards.source, ANALYSIS.sources), sort_keys=True)


def fetch_settings(wildcards, output):
    """Snakemake does not track a param that takes `output`, so a new timeout or alias fetches nothing again."""
    name = wildcards.get("source") or DOWNLOADS[wildcards.download]
    sources = plan.with_parents([name], ANALYSIS.sources)
    return as_json({"name": name, "sources": sources, "folder": SOURCES, "mirror": ANALYSIS.mirror})


def check_settings(wildcards):
    published = [
        entry for sample in ANALYSIS.samples.values() for entry in sample.get("published", {}).values()
    ]
    sources = plan.with_parents(USED_SOURCES + [entry["source"] for entry in published], ANALYSIS.sources)
    return as_json({"sources": sources, "folder": SOURCES, "mirror": ANALYSIS.mirror})
