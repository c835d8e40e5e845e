//! What is refused, warned of and staged at submit.

use std::path::PathBuf;

use crate::site::Job;

#[test]
fn what_cannot_run_is_refused_with_its_line_and_cause() {
    let job = Job::new();
    for (line, cause) in [
        ("python3 plot.py", "`python3` cannot run here"),
        (
            "if false; then x=$(Rscript a.R); fi",
            "`Rscript` cannot run here",
        ),
        ("n=${SLURM_NTASKS:-$(lscpu)}", "`lscpu` cannot run here"),
        ("echo a | grep a", "`grep` cannot run here"),
        ("source venv/bin/activate", "only the modules profile"),
        ("./prog &", "`&` is not supported"),
        ("f() { :; }", "functions are not supported"),
        ("cat <(echo)", "use a pipe or a file"),
        ("echo ${!name}", "not a supported expansion"),
        ("echo 'open", "never closed"),
        ("fi", "syntax error"),
        ("tail -f log", "option -f is not supported"),
        ("set -m", "not supported"),
        ("srun ./absent", "there is no program"),
        ("srun -np 4 ./prog", "write -n"),
        (
            "srun --ntask-per-node=2 ./prog",
            "did you mean --ntasks-per-node",
        ),
        ("srun --array=1 ./prog", "unrecognized option"),
        ("srun --pty bash", "--pty is not supported"),
        ("srun -n 0 ./prog", "above 0"),
        ("mpirun -n 1 ./prog : -n 2 ./prog", "one program"),
        ("mpirun -n 1 ./prog : ./prog", "one program"),
        ("./prog | ./prog", "one step at a time"),
        ("cd /scratch/me", "outside the job's directory"),
        ("cat ../secret", "outside the job's directory"),
        ("echo x > /tmp/x", "outside the job's directory"),
    ] {
        let refusal = job.check(&format!("#!/bin/bash\n\necho fine\n{line}\n"));
        let refusal = refusal.expect_err(line).to_string();
        assert!(
            refusal.starts_with("job.sh:4: ") && refusal.contains(cause),
            "{refusal}"
        );
    }
    let refusal = job.check("#!/usr/bin/env python3\nprint(1)").unwrap_err();
    assert!(
        refusal.message.contains("a script for python3"),
        "{refusal}"
    );
}

#[test]
fn what_a_script_names_is_staged_and_no_more() {
    let job = Job::new();
    for (script, files, dirs) in [
        ("echo twelve.txt > empty", "", ""),
        (
            "srun ./prog -i twelve.txt --mesh=data/x.in",
            "data/x.in prog twelve.txt",
            "data",
        ),
        (
            "d=data; cd $d/deep; ../../prog < z.dat",
            "data/deep/z.dat prog",
            "data/deep",
        ),
        (
            "for f in data/*.in; do cat $f; done",
            "data/x.in data/y.in",
            "data",
        ),
        (
            "cat data/$SLURM_ARRAY_TASK_ID.in",
            "data/x.in data/y.in",
            "",
        ),
        (
            "n=$(wc -l < twelve.txt); echo >> empty",
            "empty twelve.txt",
            "",
        ),
        ("cp -r data copy; echo > data/deep/log", "data", "data/deep"),
        (
            "if [ -f empty ]; then f=twelve.txt; else f='a b.txt'; fi; cat \"$f\"",
            "a b.txt empty twelve.txt",
            "",
        ),
        ("mkdir run; cp prog run; cd run; srun ./prog", "prog", ""),
        (
            "cd $SLURM_SUBMIT_DIR; cat $PBS_O_WORKDIR/empty $PBS_NODEFILE",
            "empty",
            "",
        ),
    ] {
        let survey = job.check(script).unwrap();
        let shown = |paths: Vec<PathBuf>| {
            let names = paths.iter().map(|it| it.strip_prefix(&job.path).unwrap());
            Vec::from_iter(names.map(|it| it.to_str().unwrap())).join(" ")
        };
        assert_eq!(survey.warnings, [], "{script}");
        assert_eq!(
            [shown(survey.files), shown(survey.dirs)],
            [files, dirs],
            "{script}"
        );
    }
}

#[test]
fn what_may_not_matter_gets_a_warning() {
    let job = Job::new();
    for (script, cause) in [
        (
            "if [ $SLURM_JOB_ID = 1 ]; then ./absent; fi",
            "there is no program",
        ),
        ("./prog ../secret", "the job will not see it"),
        ("srun --mem=1G ./prog", "ignoring --mem"),
        ("srun -w n1 ./prog", "ignoring --nodelist"),
        ("./prog < $(cat empty)", "#GANGWAY --input"),
        ("$(cat empty)", "known only at run time"),
    ] {
        let warnings = job.check(script).unwrap().warnings;
        assert!(
            matches!(&warnings[..], [it] if it.message.contains(cause)),
            "{warnings:?}"
        );
    }
}

#[test]
fn a_loop_gives_a_step_of_each_size() {
    let survey = Job::new().check("for n in $(seq 1 2) 4; do\n srun -n $((n*2)) ./prog\ndone");
    let steps = survey.unwrap().steps;
    let sizes = Vec::from_iter(steps.iter().map(|it| (it.line, it.shape.ranks.unwrap())));
    assert_eq!(sizes, [(2, 2), (2, 4), (2, 8)]);
}
