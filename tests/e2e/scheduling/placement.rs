//! Which nodes a job may have.

use std::fs;

use serde_json::json;

use super::{assert_refused, assert_waits, quick, row, start_stuck, submit_quick, submit_stuck};
use crate::harness::{Cluster, Site, run};

const PARTITIONS: &str = "
    [[partition]]
    name = 'long'
    nodes = ['node1']
    max_jobs = 1

    [[partition]]
    name = 'short'
    nodes = ['node2', 'node3']
    max_time = '30m'
    default_time = '5m'
    max_nodes = 1
    default = true
";

#[test]
fn a_partition_gives_its_nodes_its_default_time_and_its_limits() {
    let cluster = Cluster::with_config(3, 2, PARTITIONS);
    assert_refused(&cluster, &["-p", "wide"], "there is no partition wide");
    assert_refused(&cluster, &["-t2h"], "limit of 30:00; try -p long");
    assert_refused(&cluster, &["-N2"], "partition short allows a job 1");

    let usual = cluster.status(&start_stuck(&cluster, &[]));
    assert_eq!(
        (&usual["partition"], &usual["time_limit_s"]),
        (&json!("short"), &json!(300))
    );
    assert_ne!(usual["nodes"], json!(["node1"]));
    let long = start_stuck(&cluster, &["-p", "long", "-t2h"]);
    assert_eq!(cluster.status(&long)["nodes"], json!(["node1"]));
    assert!(
        row(&cluster, &["queue"], &long)
            .unwrap()
            .starts_with("2 long - ")
    );
    assert_waits(
        &cluster,
        &submit_quick(&cluster, &["-p", "long"]),
        "PartitionJobLimit",
    );
}

#[test]
fn hpl_is_sized_for_its_partition() {
    let cluster = Cluster::with_config(3, 2, &PARTITIONS.replace("max_nodes = 1", ""));
    for (flags, ranks) in [(&[][..], 4), (&["-p", "long"], 2)] {
        let submitted = cluster.gangway(&[&["hpl", "--submit", "--size=64"], flags].concat());
        assert_eq!(
            cluster.status(submitted.success().stdout.trim())["ranks"],
            ranks
        );
    }
}

#[test]
fn a_constraint_picks_the_nodes_that_meet_it() {
    let mut site = Site::on_loopback("");
    for features in ["['ib']", "['ib', 'big']", "['roce']"] {
        let config = site.dir().join("node.toml");
        fs::write(&config, format!("[node]\nfeatures = {features}")).unwrap();
        site.add_nodes(
            1,
            &["--no-pin", "--cpus=1", "--config", config.to_str().unwrap()],
        );
    }
    assert_refused(&site, &["-C", "roce&big"], "no node meets --constraint");
    for (flags, nodes) in [
        (["-N1", "-Cib&big"], json!(["node2"])),
        (["-N2", "-Cbig|roce"], json!(["node2", "node3"])),
    ] {
        let job = submit_quick(&site, &flags);
        site.gangway(&["wait", &job]).success();
        assert_eq!(site.status(&job)["nodes"], nodes);
    }
}

#[test]
fn an_exclusive_job_shares_its_node_with_nobody() {
    let cluster = Cluster::start(1, 4);
    let sharer = start_stuck(&cluster, &[]);
    let alone = submit_stuck(&cluster, &["--exclusive"]);
    assert_waits(&cluster, &alone, "Resources");
    cluster.gangway(&["cancel", &sharer]).success();
    cluster.wait_for_state(&alone, "RUNNING");
    assert_waits(
        &cluster,
        &submit_quick(&cluster, &[]),
        "Resources: needs CPUs that job 2 holds",
    );
}

#[test]
fn gres_asks_for_gpus_that_the_cluster_must_have() {
    let cluster = Cluster::start(1, 1);
    assert_refused(&cluster, &["--gres=gpu:99"], "a module cannot use GPUs");
    assert_refused(&cluster, &["--gres=gpu:99"], "it needs 99 GPUs on a node");
    assert_refused(
        &cluster,
        &["--gres=gpu:abacus"],
        "no node has GPUs of type abacus",
    );
}

#[test]
fn flags_for_a_queue_are_noted_or_refused_without_a_cluster() {
    let flags = ["-p", "long", "--nice=1", "--gres=gpu:h100", &quick()];
    run(&flags)
        .success()
        .says("ignoring --partition, --nice")
        .says("ignoring --gres");
    run(&["-d", "afterok:1", &quick()])
        .exits(2)
        .says("--dependency needs a cluster");
    run(&["-C", "abacus", &quick()])
        .exits(2)
        .says("--constraint abacus");
}
