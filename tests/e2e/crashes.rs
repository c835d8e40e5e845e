//! What is left after each kind of process is killed with no warning.

use std::fs;

use gangway_wire::blob::BlobHash;
use gangway_wire::job::JobId;
use gangway_wire::protocol::{ClientRequest, Reply, Request};
use gangway_wire::spec::{Files, JobSpec, Mode, Program, StepSpec};
use rustix::process::{Signal, kill_process};

use crate::endings::stuck_module;
use crate::harness::protocol::{ask, key_of};
use crate::harness::{Puppet, Site, is_alive, wait_for};

#[test]
fn jobs_outlive_their_controller_and_all_they_made_meanwhile_arrives_once() {
    let Some(site) = Site::in_namespaces("") else {
        return;
    };
    let mut site = site.with_nodes(3, 2);
    let batch = site.submit(&["-N3", "-n3", &Puppet::module(), "batch"]);
    let waiting = site.spawn(&["wait", &batch]);
    let mut following = site.spawn(&["logs", "-f", &batch]);
    let mut running = site.spawn(&["run", "-N3", "-n3", &Puppet::module(), "run"]);
    assert_eq!(following.read_line(), "began on node1");
    assert_eq!(running.read_line(), "began on node1");
    let puppets = ["batch", "run"].map(|name| Puppet::find(name, &site.nodes[0].state_dir()));
    puppets.iter().for_each(|puppet| puppet.say("before"));

    // One job ends while the controller is away, and the other after it is back.
    site.controller.kill();
    puppets.iter().for_each(|puppet| puppet.say("meanwhile"));
    puppets[0].end();
    site.nodes.iter().for_each(|node| drop(node.runners(1)));
    site.restart_controller();
    assert_eq!(site.status("2")["state"], "RUNNING");
    puppets[1].say("after");
    puppets[1].end();

    waiting.finish().success();
    let followed = following.finish().success().stdout;
    let ran = running.finish().success().stdout;
    let (log, results) = (site.log(&batch), site.fetch(&batch));
    for rank in 0..3 {
        let expected = Puppet::lines(rank, &["before", "meanwhile"]);
        assert_eq!(Puppet::lines_in(rank, followed.lines()), expected);
        assert_eq!(Puppet::lines_in(rank, &log), expected);
        assert_eq!(Puppet::word(rank, &results), "meanwhile");
        let expected = Puppet::lines(rank, &["before", "meanwhile", "after"]);
        assert_eq!(Puppet::lines_in(rank, ran.lines()), expected);
        assert_eq!(Puppet::word(rank, &site.dir()), "after");
    }
    assert!(!followed.contains("began") && !ran.contains("began"));
    assert_eq!(site.status(&batch)["attempt"], 1);
}

#[test]
fn a_killed_node_takes_its_gang_with_it_and_the_job_runs_again_on_the_others() {
    let Some(site) = Site::in_namespaces("") else {
        return;
    };
    let mut site = site.with_nodes(3, 1);
    let job = site.submit(&["-N2", "-n2", &Puppet::module(), "moved"]);
    site.wait_for_line(&job, "began on node1");
    let runners = [0, 1].map(|node| site.nodes[node].runners(1)[0]);

    site.nodes[0].kill();
    site.wait_for_line(&job, "began on node2");
    assert!(!runners.into_iter().any(is_alive));
    let puppet = Puppet::find("moved", &site.nodes[1].state_dir());
    puppet.say("done");
    puppet.end();
    site.gangway(&["wait", &job]).success();
    assert_eq!(site.status(&job)["requeues"], 1);
    assert_eq!(Puppet::word(1, &site.fetch(&job)), "done");

    // It needs no second token.
    site.nodes[0].restart();
    let all = site.submit(&["-N3", "-n3", &stuck_module()]);
    site.wait_for_line(&all, "stuck");
}

#[test]
fn a_killed_runner_fails_its_job_on_every_node_and_the_results_so_far_come_back() {
    let Some(site) = Site::in_namespaces("") else {
        return;
    };
    let site = site.with_nodes(3, 1);
    let job = site.submit(&["-N3", "-n3", &Puppet::module(), "doomed"]);
    Puppet::find("doomed", &site.nodes[0].state_dir()).say("partial");
    kill_process(site.nodes[1].runners(1)[0], Signal::KILL).unwrap();
    site.gangway(&["wait", &job])
        .exits(125)
        .says("node2")
        .says("SIGKILL");
    assert!(site.nodes.iter().all(|node| node.children().is_empty()));
    let results = site.fetch(&job);
    for rank in 0..3 {
        assert_eq!(Puppet::word(rank, &results), "partial");
    }
}

#[test]
fn a_killed_client_takes_a_foreground_job_with_it_but_not_a_batch_job() {
    let Some(site) = Site::in_namespaces("run_timeout = '2s'") else {
        return;
    };
    let site = site.with_nodes(3, 2);
    let mut submit = site.spawn(&["submit", "--wait", "-N3", "-n3", &Puppet::module(), "batch"]);
    let batch = submit.read_line();
    submit.signal(Signal::KILL);
    let mut run = site.spawn(&["run", "-N3", "-n3", &stuck_module()]);
    assert_eq!(run.read_line(), "stuck");
    run.signal(Signal::KILL);

    site.gangway(&["wait", "2"]).exits(125).says("went away");
    Puppet::find("batch", &site.nodes[0].state_dir()).end();
    site.gangway(&["wait", &batch]).success();
    assert!(site.nodes.iter().all(|node| node.children().is_empty()));
}

#[test]
fn a_job_that_keeps_losing_its_node_is_given_up() {
    let mut site = Site::on_loopback("max_requeues = 2").with_nodes(1, 1);
    let job = site.submit(&[&stuck_module()]);
    for attempts in 1..=3 {
        wait_for("the next attempt", || {
            (site.log(&job).len() == attempts).then_some(())
        });
        site.nodes[0].restart();
    }
    site.gangway(&["wait", &job]).exits(125).says("NODE_FAIL");
    assert_eq!(site.status(&job)["requeues"], 2);
    assert_eq!(site.log(&job), ["stuck"; 3]);
}

#[test]
fn a_submit_that_is_sent_again_makes_one_job() {
    let mut site = Site::on_loopback("").with_nodes(1, 1);
    let (admin, module) = (key_of(&site.controller), stuck_module());
    // This puts the module in the admin's store, and shows what a job may ask for.
    site.controller.machine.submit(&[&module]);
    let Reply::Job(model) = ask(&admin, &Request::Client(ClientRequest::Status(JobId(1)))) else {
        panic!("there is no job 1");
    };
    let spec = Box::new(JobSpec {
        name: "retried".into(),
        mode: Mode::Batch { requeue: true },
        resources: model.resources,
        wishes: Default::default(),
        files: Files::default(),
        step: StepSpec {
            program: Program::Module(BlobHash::of(&fs::read(module).unwrap())),
            args: vec!["retried".into()],
            env: Vec::new(),
            reproducible: false,
            limits: Default::default(),
            manner: Default::default(),
        },
    });
    let submit = |nonce| {
        let spec = spec.clone();
        match ask(
            &admin,
            &Request::Client(ClientRequest::Submit { nonce, spec }),
        ) {
            Reply::Accepted(JobId(id)) => id,
            other => panic!("{other:?}"),
        }
    };
    assert_eq!([submit(7), submit(7)], [2, 2]);
    site.restart_controller();
    assert_eq!(submit(7), 2);
    site.gangway(&["cancel", "2"]).success();
    assert_eq!([submit(7), submit(8)], [2, 3]);
}
