//! `scancel`, where it has more to do or to say than Slurm's.

use crate::harness::{Site, Workspace, wait_for};
use crate::job_scripts::run_line;

#[track_caller]
fn wait_for_queue(user: &Workspace, rows: &str) {
    let ask = || run_line(user, "squeue -h -o '%i %t %r'", "").success();
    wait_for(rows, || (ask().stdout == rows).then_some(()));
}

#[test]
fn it_ends_tasks_and_arrays_and_fails_for_what_it_cannot_end() {
    let site = Site::on_loopback("").with_nodes(1, 1);
    let (ann, bob) = (site.log_in(&["ann"]), site.log_in(&["bob"]));
    let run = |line: &str| run_line(&ann, line, "");
    run_line(&bob, "sbatch -H -J same --wrap date", "").success();
    run("sbatch -a 1-9%3 -J same --wrap 'sleep 600'").success();
    let bobs = "1 PD JobHeldUser\n";
    wait_for_queue(&ann, &format!("2_[2-9%3] PD Resources\n{bobs}2_1 R None\n"));

    run("scancel 2_[1-2]").success();
    wait_for_queue(&ann, &format!("2_[4-9%3] PD Resources\n{bobs}2_3 R None\n"));
    assert_eq!(
        run("sacct -nPX -j 2_1,2_9 -o JobID,State").success().stdout,
        "2_1|CANCELLED by ann\n2_9|PENDING\n"
    );
    run("scancel 2_9").exits(1).says("has not been issued yet");
    run("scancel 2_[8-9]").exits(1).says("2_[8-9%3] has not");
    run("scancel 2_10").exits(1).says("Invalid job id");
    run("scancel 99").exits(1).says("Invalid job id specified");
    assert_eq!(run("scancel -Q 99").success().stderr, "");
    run("scancel 1").exits(1).says("bob");
    run("scancel -s USR1 2").exits(2).says("take no signals");
    run("scancel -n other").success().says("no job matches");
    let own = run("USER=login squeue -h -u login -t R -o %u").success();
    assert_eq!(own.stdout, "ann\n");

    run("scancel -n same").success();
    wait_for_queue(&ann, bobs);
    run("scancel 2")
        .success()
        .says("had already ended as CANCELLED");
    run_line(&site, "scancel -u bob", "").success();
    wait_for_queue(&ann, "");
}
