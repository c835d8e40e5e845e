//! How scripts and their steps end, and what outlives a fault.

use std::fs;

use super::{add_scribe, read, run_script, write_script};
use crate::harness::{Cluster, Puppet, Site, wait_for};

#[test]
fn a_failed_step_gives_the_script_its_code_and_the_script_gives_the_job_its_own() {
    let cluster = Cluster::start(2, 1);
    add_scribe(&cluster);
    let body = "./scribe read:missing; echo $?
        srun -t 0:01 ./scribe hang; echo $?
        many=$(echo 3 > count; cat count); srun -n $many hostname || exit 7";
    let ran = run_script(&cluster, "-N 2", body).exits(7);
    for text in [
        "step 0 (scribe) could not open:\n  missing",
        "\n3\n",
        "step 1 (scribe) TIMEOUT: reached its time limit of 0:01\n124\n",
        "job.sh:5: ",
        "the step asks for 3 ranks",
    ] {
        assert!(ran.stdout.contains(text), "{text}: {ran:?}");
    }
    ran.says("job 1 FAILED: its script exited with code 7");
}

#[test]
fn a_job_that_is_cut_short_in_a_step_keeps_the_files_of_every_node_and_runs_no_further() {
    let site = Site::on_loopback("").with_nodes(2, 1);
    add_scribe(&site);
    let body = "srun ./scribe sign:who say:written hang\necho after";
    write_script(&site, "-N 2", body);
    for (flags, state) in [("-t5", "CANCELLED"), ("-t0:04", "TIMEOUT")] {
        let job = site.submit(&[flags, "job.sh"]);
        wait_for("both ranks", || (site.log(&job).len() == 2).then_some(()));
        if state == "CANCELLED" {
            site.gangway(&["cancel", &job]).success();
        }
        site.wait_for_state(&job, state);
        assert!(site.nodes.iter().all(|node| node.children().is_empty()));
        assert_eq!(site.log(&job), ["written"; 2]);
        site.fetch(&job);
        let who = ["who", "who.node2"].map(|name| read(&site, &format!("results-{job}/{name}")));
        assert_eq!(who, ["0", "1"]);
    }
}

#[test]
fn a_script_runs_each_step_once_and_loses_no_line_when_the_controller_crashes() {
    let mut site = Site::on_loopback("").with_nodes(2, 1);
    fs::copy(Puppet::module(), site.dir().join("puppet")).unwrap();
    write_script(
        &site,
        "-N 2",
        "srun ./puppet first\nsrun ./puppet second\ncat word.1",
    );
    let job = site.submit(&["job.sh"]);
    let scratch = site.nodes[0].state_dir();
    let first = Puppet::find("first", &scratch);
    first.say("before");
    site.controller.kill();
    first.say("meanwhile");
    first.end();
    site.restart_controller();
    let second = Puppet::find("second", &scratch);
    site.controller.kill();
    site.restart_controller();
    second.say("after");
    second.end();
    site.gangway(&["wait", &job]).success();
    let log = site.log(&job);
    for rank in [0, 1] {
        let expected = Puppet::lines(rank, &["before", "meanwhile", "after"]);
        assert!(Puppet::lines_in(rank, &log) == expected);
    }
    assert_eq!(
        log.iter().filter(|line| line.starts_with("began")).count(),
        2
    );
    assert_eq!(log.last().unwrap(), "after");
    let logs = fs::read_dir(site.controller.state_dir().join("logs")).unwrap();
    assert_eq!(logs.count(), 1);
}

#[test]
fn a_script_that_loses_a_node_in_a_step_starts_again_instead_of_going_on() {
    let mut site = Site::on_loopback("node_timeout = \"5s\"").with_nodes(3, 1);
    add_scribe(&site);
    let body = "test -n \"$SLURM_RESTART_COUNT\" || srun ./scribe say:running hang
        echo \"restart $SLURM_RESTART_COUNT on $SLURM_JOB_NODELIST\"";
    write_script(&site, "-N 2", body);
    let job = site.submit(&["job.sh"]);
    wait_for("both ranks", || (site.log(&job).len() == 2).then_some(()));
    site.nodes[1].kill();
    site.wait_for_state(&job, "COMPLETED");
    assert_eq!(site.log(&job)[2..], ["restart 1 on node[1,3]"]);
}
