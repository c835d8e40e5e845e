//! `sacct`'s steps and exit codes, and users' text in every listing.

use crate::harness::{Cluster, wat_module};
use crate::job_scripts::run_line;

#[test]
fn steps_have_rows_and_only_what_completes_has_the_code_zero() {
    let cluster = Cluster::start(2, 2);
    let run = |line: &str| run_line(&cluster, line, "");
    let out = |line: &str| run(line).success().stdout;
    run("sbatch -W -N2 -J two --wrap 'srun hostname; srun -n1 -N1 test a = b; exit 0'").success();
    run("sbatch -W -t 0:01 --wrap 'sleep 600'").exits(1);
    out("sbatch -H -a 1-3 --wrap date");
    let quick = wat_module(r#"(module (memory (export "memory") 1) (func (export "_start")))"#);
    out(&format!(
        "wait {}",
        cluster.submit(&["-J", "alone", &quick])
    ));

    assert_eq!(
        out("sacct -j 1 -nP -o JobID,JobName,Partition,State,ExitCode,NNodes"),
        "1|two|all|COMPLETED|0:0|2\n1.batch|batch||COMPLETED|0:0|1\n\
         1.0|hostname||COMPLETED|0:0|2\n1.1|test||FAILED|1:0|1\n"
    );
    assert_eq!(out("sacct -j 1.1 -nP -o JobID"), "1.1\n");
    // As submitit, Parsl and Snakemake ask.
    assert_eq!(
        out("sacct -o JobID,State --parsable2 -j 3 -j 4"),
        "JobID|State\n3_[1-3]|PENDING\n4|COMPLETED\n4.0|COMPLETED\n"
    );
    assert_eq!(
        out("sacct -X --noheader --format=jobid,state%20 --job 2,99"),
        format!("{:12} {:>20} \n", "2", "TIMEOUT")
    );
    let snakemake = "sacct -X --parsable2 --clusters all --noheader --format=JobIdRaw,State \
                     --starttime now-2days --endtime now --name two";
    assert_eq!(out(snakemake), "1|COMPLETED\n");
    assert_eq!(out("sacct -bnPX -S now-1hour -s to,F"), "2|TIMEOUT|124:0\n");
    assert_eq!(out("sacct -nPX -S now+1hour -o JobID"), "3_[1-3]\n");
    assert_eq!(out("sacct -nPX -S 2001-01-01 -E 2002-01-01"), "");

    out("scancel 3");
    assert_eq!(
        out("sacct -j 3"),
        "JobID           JobName  Partition    Account  AllocCPUS      State ExitCode \n\
         ------------ ---------- ---------- ---------- ---------- ---------- -------- \n\
         3_[1-3]            wrap        all                     1 CANCELLED+    125:0 \n"
    );
    run("sacct -j 99").exits(1).says("there is no job 99");
    run("sacct -o Energy").exits(1).says("is not supported");
    run("sacct --json").exits(2).says("'--json'");
    run("sinfo -p nope").exits(1).says("there are: all");
}

#[test]
fn a_name_forges_no_row_field_or_key() {
    let cluster = Cluster::start(1, 1);
    let out = |line: &str| run_line(&cluster, line, "").success().stdout;
    out("sbatch -H -J 'a|R\n7|\u{1b}[2J JobState=RUNNING lr=1' --wrap date");
    let name = r"a\u{7c}R\n7\u{7c}\u{1b}[2J JobState=RUNNING lr=1";
    for line in ["squeue -h -o '%j|%T'", "sacct -nP -o JobName,State"] {
        assert_eq!(out(line), format!("{name}|PENDING\n"));
    }
    let record = out("scontrol -o show job 1");
    assert_eq!(record.matches("JobState=").count(), 1, "{record}");
    assert!(record.contains(" lr=1 UserId="), "{record}");
    assert_eq!(record.lines().count(), 1, "{record}");
    assert!(out("qstat -f").contains("Job_Name = a|R\\n7|\\u{1b}[2J"));
    let table = out("qstat -w");
    let counts: Vec<_> = (table
        .lines()
        .skip(2)
        .map(|it| it.split_whitespace().count()))
    .collect();
    assert_eq!(counts, [6], "{table}");
}
