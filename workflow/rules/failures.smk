def failures_by_sample(causes):
    """For each sample, the causes among the jobs that it depends on. Other jobs go under their rule's name."""
    dag, found = workflow.dag, {}
    for job, cause in causes.items():
        waiting = [job] if job.wildcards.get("sample") else dag.bfs(dag.depending, job)
        for name in {each.wildcards.get("sample") for each in waiting} - {None} or [job.rule.name]:
            found.setdefault(name, {}).setdefault(cause, job.rule.name)
    return {
        name: "\n".join(f"In the step {rule}: {cause}" for cause, rule in found[name].items())
        for name in sorted(found)
    }


def summarise_what_stands(summary, failures):
    """It leaves run.json unmade, so that the next run makes the summary again."""
    inputs = {role: list(filter(os.path.exists, paths)) for role, paths in by_name(summary.input).items()}
    outputs = {name: paths for name, paths in by_name(summary.output).items() if name != "record"}
    settings = json.loads(summary.params.settings) | {"failures": failures}
    lines = f"{as_json({'inputs': inputs, 'outputs': outputs})}\n{as_json(settings)}\n"
    subprocess.run([sys.executable, "-P", LAUNCHER, "summary", summary.log[0]], input=lines, text=True)


def after_failure():
    """Remove the results that this run should have replaced, summarise the rest, and say what went wrong."""
    failed = sorted(workflow.scheduler.failed, key=lambda job: job.log[0])
    causes = {job: cause_of_failure(Path(job.log[0]), STARTED) for job in failed}
    summary = next((job for job in workflow.dag.jobs if job.rule.name == "summary"), None)
    if failed:
        for job in filter(None, [*workflow.dag.needrun_jobs(), summary]):
            for path in job.output:
                # A source may be hard to fetch again.
                if not path.startswith(f"{SOURCES}/"):
                    Path(path).unlink(missing_ok=True)
        if summary and summary not in failed:
            summarise_what_stands(summary, failures_by_sample(causes))
    for cause, job in {cause: job for job, cause in reversed(causes.items())}.items():
        print(f"\nWhy it failed (from {job.log[0]}):\n{cause}", file=sys.stderr)
