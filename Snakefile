# config.yaml -> experiment notebooks -> summary notebook -> figures/ and the report
#
# A job's output is a stamp named by a digest of its settings, notebook, code and input, so it
# reruns when their contents change, whatever their dates. `config` holds only the overrides.

from rlscale.study.workflow.steps import Steps

study = Steps(config, leading=workflow.is_main_process)


onstart:
    study.start()


onsuccess:
    study.finish()


rule all:
    input: study.targets
    message: "all"


for job in study.jobs:
    rule:
        name: job.rule
        input: [earlier.stamp for earlier in job.after]
        output: job.stamp
        log: study.logs / f"{job.name}.log"
        params: job=job.name
        message: "{params.job}"
        threads: 64 if study.mdp else 1  # at most --cores
        priority: 1 if job.share else 0  # sweeps are longest, and other jobs wait for them
        resources: mem_mb=4000, runtime=240
        run:
            study.execute(params.job, threads)


for notebook, jobs in study.variants().items():
    rule:
        name: notebook
        input: [job.stamp for job in jobs]


rule report:
    input: [job.stamp for job in study.pages]
    output: study.report.stamp
    message: "report"
    localrule: True
    resources: mem_mb=1000, runtime=10
    run:
        study.write_report()


if study.is_main:
    # figures/ is no output, or Snakemake would delete it before the job and after a failure.
    rule figures:
        input: study.report.stamp
        output: touch(study.published)
        message: "figures"
        localrule: True
        resources: mem_mb=500, runtime=10
        run:
            study.publish()
