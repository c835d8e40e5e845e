//! A node that is cut off ends its gangs, and has no say in what came after.

use rustix::process::Signal;

use crate::endings::stuck_module;
use crate::harness::{Puppet, Site, is_alive, wait_for};

#[test]
fn a_partition_ends_gangs_everywhere_and_batch_jobs_run_again_unless_they_opt_out() {
    let Some(site) = Site::in_namespaces("") else {
        return;
    };
    let site = site.with_nodes(3, 3);
    let again = site.submit(&["-N3", "-n3", &Puppet::module(), "again"]);
    let once = site.submit(&["-N3", "-n3", "--no-requeue", &stuck_module()]);
    let mut foreground = site.spawn(&["run", "-N3", "-n3", &stuck_module()]);
    assert_eq!(foreground.read_line(), "stuck");
    site.wait_for_line(&once, "stuck");
    Puppet::find("again", &site.nodes[0].state_dir()).say("before");
    site.wait_for_line(&again, Puppet::lines(2, &["before"]).last().unwrap());

    site.network().cut_off(&site.nodes[2].machine);
    site.wait_until_nothing_runs();
    foreground
        .finish()
        .exits(125)
        .says("NODE_FAIL")
        .says("node3");
    site.gangway(&["wait", &once])
        .exits(125)
        .says("NODE_FAIL")
        .says("node3");
    assert_eq!(site.wait_for_state(&again, "PENDING")["requeues"], 1);

    site.network().reconnect(&site.nodes[2].machine);
    wait_for("the second attempt", || {
        let log = site.log(&again);
        (log.iter().filter(|line| line.starts_with("began")).count() == 2).then_some(())
    });
    let puppet = Puppet::find("again", &site.nodes[0].state_dir());
    puppet.say("after");
    puppet.end();
    site.gangway(&["wait", &again]).success();
    let (log, results) = (site.log(&again), site.fetch(&again));
    for rank in 0..3 {
        assert_eq!(
            Puppet::lines_in(rank, &log),
            Puppet::lines(rank, &["before", "after"])
        );
        assert_eq!(Puppet::word(rank, &results), "after");
    }
    assert_eq!(site.status(&once)["requeues"], 0);
    assert_eq!(site.log(&once), ["stuck"]);
}

#[test]
fn a_node_that_returns_cannot_overwrite_a_newer_attempt() {
    let Some(site) = Site::in_namespaces("") else {
        return;
    };
    let mut site = site.with_nodes(1, 2);
    // When node1 returns, each job has one attempt that has finished and one that still runs.
    let names = ["old-ends-first", "new-ends-first"];
    let jobs = names.map(|name| site.submit(&[&Puppet::module(), name]));
    let old = names.map(|name| Puppet::find(name, &site.nodes[0].state_dir()));
    for job in &jobs {
        site.wait_for_line(job, "began on node1");
    }
    site.add_nodes(1, &["--no-pin", "--cpus=2"]);

    site.network().cut_off(&site.nodes[0].machine);
    let new = names.map(|name| Puppet::find(name, &site.nodes[1].state_dir()));
    new.iter().for_each(|puppet| puppet.say("fresh"));
    old.iter().for_each(|puppet| puppet.say("stale"));
    old[0].end();
    new[1].end();
    site.gangway(&["wait", &jobs[1]]).success();
    let straggler = site.nodes[0].runners(1)[0];

    site.network().reconnect(&site.nodes[0].machine);
    site.wait_for_node("node1", true);
    wait_for("the old attempt to be killed", || {
        (!is_alive(straggler)).then_some(())
    });
    assert_eq!(site.status(&jobs[0])["state"], "RUNNING");
    new[0].end();
    for job in &jobs {
        site.gangway(&["wait", job]).success();
        let log = site.log(job);
        assert_eq!(log[..2], ["began on node1", "began on node2"]);
        assert_eq!(log[2..], Puppet::lines(0, &["fresh"]));
        assert_eq!(Puppet::word(0, &site.fetch(job)), "fresh");
        assert_eq!(site.status(job)["attempt"], 2);
    }
}

#[test]
fn a_broken_gang_ends_even_while_the_controller_is_down() {
    let Some(site) = Site::in_namespaces("") else {
        return;
    };
    let mut site = site.with_nodes(3, 1);
    let job = site.submit(&["-N3", "-n3", "--no-requeue", &stuck_module()]);
    site.wait_for_line(&job, "stuck");
    site.controller.kill();
    site.network().cut_off(&site.nodes[1].machine);
    site.wait_until_nothing_runs();
    site.network().reconnect(&site.nodes[1].machine);
    site.restart_controller();
    site.gangway(&["wait", &job]).exits(125).says("NODE_FAIL");
}

#[test]
fn a_job_in_a_shared_directory_runs_again_only_once_its_old_node_confirms_it_dead() {
    let mut site = Site::on_loopback("");
    let shared = format!("--shared-root={}", site.dir().display());
    site.add_nodes(2, &["--no-pin", "--cpus=1", &shared]);
    let job = site.submit(&["-t", "UNLIMITED", &Puppet::module(), "shared"]);
    let puppet = Puppet::find("shared", &site.dir());
    site.wait_for_line(&job, "began on node1");
    let old = site.nodes[0].runners(1)[0];

    site.nodes[0].signal(Signal::STOP);
    let is_fenced = |site: &Site| {
        let reason = site.status(&job)["reason"].to_string();
        reason.contains("NodeUnconfirmed: node1").then_some(())
    };
    wait_for("the job to wait for node1", || is_fenced(&site));
    site.restart_controller();
    // A later job gets the node that the first would have had.
    let later = site.submit(&[&stuck_module()]);
    site.wait_for_line(&later, "stuck");
    site.gangway(&["cancel", &later]).success();
    assert_eq!(is_fenced(&site), Some(()));
    assert!(is_alive(old));

    site.nodes[0].signal(Signal::CONT);
    assert_eq!(site.wait_for_state(&job, "RUNNING")["requeues"], 1);
    assert!(!is_alive(old));
    puppet.say("alone");
    puppet.end();
    site.gangway(&["wait", &job]).success();
    assert_eq!(Puppet::word(0, &site.dir()), "alone");
}
