//! A disk that fills up, and cores that ranks have to themselves.

use std::fs::{self, File};
use std::io::{self, ErrorKind};

use rustix::process::getpid;

use crate::harness::{Daemon, Puppet, Site, proc_field, rank_threads, wait_for};

#[test]
fn a_full_disk_refuses_new_work_and_damages_nothing() {
    let Some((site, disk)) = Site::with_small_disk("16m", "min_free = '2M'") else {
        return;
    };
    let mut site = site.with_nodes(1, 1);
    let running = site.submit(&[&Puppet::module(), "running"]);
    let waiting = site.submit(&[&Puppet::module(), "waiting"]);
    let puppet = Puppet::find("running", &site.nodes[0].state_dir());
    puppet.say("before");

    let ballast = disk.join("ballast");
    let filled = io::copy(&mut io::repeat(1), &mut File::create(&ballast).unwrap());
    assert_eq!(filled.unwrap_err().kind(), ErrorKind::StorageFull);
    let refused = site.gangway(&["submit", &Puppet::module(), "refused"]);
    assert_eq!(refused.exits(2).says("disk is full").stdout, "");
    puppet.say("meanwhile");
    puppet.end();
    site.wait_until_nothing_runs();
    wait_for("the controller to tell its operator", || {
        site.controller.log().contains("disk is full").then_some(())
    });
    assert_eq!(site.status(&waiting)["state"], "PENDING");

    fs::remove_file(ballast).unwrap();
    site.gangway(&["wait", &running]).success();
    site.restart_controller();
    assert_eq!(
        site.log(&running)[1..],
        Puppet::lines(0, &["before", "meanwhile"])
    );
    assert_eq!(Puppet::word(0, &site.fetch(&running)), "meanwhile");
    Puppet::find("waiting", &site.nodes[0].state_dir()).end();
    site.gangway(&["wait", &waiting]).success();
    assert_eq!(site.submit(&[&Puppet::module(), "accepted"]), "3");
}

/// For each rank on the node, the cores that it may use, such as `3` or `0-7`.
fn cores_of_ranks(node: &Daemon) -> Vec<String> {
    let ranks = node.children().into_iter().flat_map(rank_threads);
    ranks
        .map(|rank| proc_field(rank, "Cpus_allowed_list").unwrap())
        .collect()
}

fn start(site: &Site, ranks: &str) -> String {
    let job = site.submit(&["-n", ranks, &Puppet::module(), "pinned"]);
    site.wait_for_line(&job, "began on node1");
    job
}

#[test]
fn ranks_get_cores_of_their_own_unless_the_node_says_not_to() {
    if std::thread::available_parallelism().unwrap().get() < 2 {
        return eprintln!("skipped: this machine has one core");
    }
    let mut site = Site::on_loopback("");
    site.add_nodes(1, &["--cpus=2"]);
    let assert_apart = || {
        let cores = cores_of_ranks(&site.nodes[0]);
        let single: Vec<u32> = cores.iter().flat_map(|core| core.parse()).collect();
        assert!(
            matches!(single[..], [one, other] if one != other),
            "{cores:?}"
        );
    };
    let pair = start(&site, "2");
    assert_apart();
    site.gangway(&["cancel", &pair]).success();
    let [first, _second] = ["1", "1"].map(|ranks| start(&site, ranks));
    assert_apart();
    site.gangway(&["cancel", &first]).success();
    start(&site, "1");
    assert_apart();

    let unpinned = Site::on_loopback("").with_nodes(1, 2);
    start(&unpinned, "1");
    let all = proc_field(getpid(), "Cpus_allowed_list").unwrap();
    assert_eq!(cores_of_ranks(&unpinned.nodes[0]), [all]);
}
