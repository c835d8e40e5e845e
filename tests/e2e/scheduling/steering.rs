//! Holding jobs, extending them, and booking nodes.

use serde_json::json;

use super::{assert_waits, quick, row, start_stuck, submit_quick, submit_stuck};
use crate::harness::{Cluster, Site, wait_for};

#[test]
fn a_held_job_waits_on_an_idle_cluster_until_it_is_released() {
    let mut cluster = Cluster::start(1, 1);
    let running = start_stuck(&cluster, &[]);
    let (born_held, held) = (submit_quick(&cluster, &["-H"]), submit_quick(&cluster, &[]));
    cluster
        .gangway(&["hold", &running, &held])
        .exits(2)
        .says("job 1 has already been given");
    cluster.gangway(&["cancel", &running]).success();

    cluster.crash_and_restart(1, 1);
    cluster.gangway(&["run", &quick()]).success();
    assert_waits(&cluster, &born_held, "JobHeldUser");
    assert_waits(&cluster, &held, "JobHeldAdmin");
    cluster.gangway(&["release", &born_held, &held]).success();
    for job in [born_held, held] {
        cluster.gangway(&["wait", &job]).success();
    }
}

#[test]
fn a_user_steers_only_their_own_jobs_and_cannot_overrule_an_admin() {
    let site = Site::on_loopback("").with_nodes(1, 1);
    let (ann, bob) = (site.log_in(&["ann"]), site.log_in(&["bob"]));
    let job = submit_quick(&ann, &["-H"]);
    bob.gangway(&["release", &job])
        .exits(2)
        .says("belongs to ann");
    site.gangway(&["hold", &job]).success();
    ann.gangway(&["release", &job])
        .exits(2)
        .says("an admin holds");
    ann.gangway(&["extend", &job, "+1h"]).exits(2).says("role");
    ann.gangway(&["book", "mine", "--start=now", "--for=1h"])
        .exits(2)
        .says("role");
}

#[test]
fn an_extended_job_outlives_its_first_limit() {
    let cluster = Cluster::start(2, 2);
    let job = submit_stuck(&cluster, &["-N2", "-t15s"]);
    cluster.wait_for_state(&job, "RUNNING");
    cluster
        .gangway(&["extend", &job, "10s"])
        .exits(2)
        .says("must be longer");
    cluster.gangway(&["extend", &job, "30"]).success();
    cluster
        .gangway(&["extend", &job, "+30"])
        .success()
        .says("is now 1:00:00");

    // It starts later, so it ends after the first limit has passed.
    let witness = submit_stuck(&cluster, &["-t16s"]);
    cluster.gangway(&["wait", &witness]).exits(124);
    let job = cluster.status(&job);
    assert_eq!(
        (&job["state"], &job["time_limit_s"]),
        (&json!("RUNNING"), &json!(3600))
    );
}

#[test]
fn a_booking_keeps_out_the_jobs_that_would_run_into_it() {
    let mut cluster = Cluster::start(2, 1);
    let book = |flags: &[&str]| cluster.gangway(&[&["book", "repair", "--for=1h"], flags].concat());
    book(&["--start=now", "--nodes=node9"])
        .exits(2)
        .says("there is no node node9");
    book(&["--start=2001-01-01T08:00"])
        .exits(2)
        .says("must end in the future");
    book(&["--start=2999-01-01T08:00+01:00"])
        .success()
        .says("2999-01-01T07:00:00.000Z");
    book(&["--start=+1h", "--nodes=node1"]).success();

    cluster.crash_and_restart(2, 1);
    assert!(
        row(&cluster, &["book"], "repair")
            .unwrap()
            .ends_with("Z node1")
    );
    let bookings = cluster.gangway(&["book", "--json"]).json();
    let long = submit_quick(&cluster, &["-N2", "-t2h"]);
    cluster.gangway(&["run", "-N2", "-t10", &quick()]).success();
    let start = assert_waits(
        &cluster,
        &long,
        "Reservation: it would run into the booking repair",
    );
    assert_eq!(bookings[0]["end"], start.unwrap());

    cluster.gangway(&["unbook", "repair"]).success();
    cluster.gangway(&["wait", &long]).success();
    cluster
        .gangway(&["unbook", "repair"])
        .exits(2)
        .says("there is no booking repair");
}

#[test]
fn a_job_starts_by_itself_when_a_booking_ends() {
    let cluster = Cluster::start(1, 1);
    let booked = cluster
        .gangway(&["book", "brief", "--start=now", "--for=3s"])
        .success();
    let job = submit_quick(&cluster, &[]);
    cluster.gangway(&["wait", &job]).success();
    let end = booked
        .stderr
        .split([' ', ';'])
        .rfind(|word| word.ends_with('Z'));
    assert!(cluster.status(&job)["started_at"].as_str() >= Some(end.unwrap()));
}

#[test]
fn a_job_that_a_new_configuration_forbids_waits_and_says_so() {
    let mut cluster = Cluster::start(1, 2);
    let job = submit_quick(&cluster, &["-H", "-t", "100"]);
    let config = cluster.state_dir().join("gangway.toml");
    std::fs::write(&config, "[[partition]]\nname = 'short'\nmax_time = '30m'").unwrap();
    cluster.crash_and_restart(1, 2);
    cluster.gangway(&["release", &job]).success();
    assert_eq!(assert_waits(&cluster, &job, "BadConstraints"), None);
    std::fs::remove_file(config).unwrap();
    cluster.crash_and_restart(1, 2);
    cluster.gangway(&["wait", &job]).success();
}

#[test]
fn time_spent_held_earns_no_place_in_the_queue() {
    let cluster = Cluster::with_config(1, 1, "[scheduling]\npolicy = 'fcfs'");
    start_stuck(&cluster, &[]);
    let (held, later) = (submit_quick(&cluster, &["-H"]), submit_quick(&cluster, &[]));
    cluster.gangway(&["release", &held]).success();
    assert_waits(&cluster, &held, &format!("Priority: job {later}"));
}

#[test]
fn an_arrays_hold_covers_a_task_that_is_preempted_after_it() {
    let cluster = Cluster::with_config(1, 1, "[scheduling]\npreempt = true");
    let array = submit_stuck(&cluster, &["-a", "1-2"]);
    cluster.wait_for_state(&array, "RUNNING");
    cluster.gangway(&["hold", &array]).success();
    let urgent = submit_quick(&cluster, &["--priority", "5"]);
    cluster.gangway(&["wait", &urgent]).success();
    assert_waits(&cluster, &format!("{array}_1"), "JobHeldAdmin");
}

#[test]
fn an_array_whose_tasks_all_wait_is_expected_to_end_after_the_last() {
    let cluster = Cluster::start(1, 1);
    start_stuck(&cluster, &["-t", "10"]);
    let array = submit_stuck(&cluster, &["-a", "1-40", "-t", "10"]);
    let after = submit_quick(&cluster, &["-d", &format!("afterany:{array}")]);
    let [first, last] = [1, 32].map(|index| format!("{array}_{index}"));
    wait_for("the tasks", || {
        (cluster.gangway(&["status", &last]).code == Some(0)).then_some(())
    });
    cluster.gangway(&["cancel", &first]).success();
    assert_waits(&cluster, &array, "");
    assert!(assert_waits(&cluster, &after, "Dependency") > assert_waits(&cluster, &last, ""));
}
