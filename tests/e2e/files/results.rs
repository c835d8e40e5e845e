//! What comes back, and what it may replace.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use super::{command, contents, gangway, read, write};
use crate::harness::{Cluster, Process, Site};

#[test]
fn two_nodes_that_write_one_name_both_keep_their_copy() {
    let cluster = Cluster::start(2, 1);
    let finished = gangway(&cluster, "submit --wait -N 2 SCRIBE sign:out write:same:x");
    finished
        .success()
        .says("several nodes wrote out; the copy from node2 is out.node2");
    assert_eq!(contents(&cluster.dir()), ["out=0", "out.node2=1", "same=x"]);
}

#[test]
fn fetch_replaces_only_what_has_not_changed_since_submit() {
    let cluster = Cluster::start(1, 1);
    for name in ["edited", "input", "input-edited", "old"] {
        write(&cluster, name, "old");
    }
    let old = cluster.dir().join("old");
    fs::set_permissions(&old, fs::Permissions::from_mode(0o750)).unwrap();
    let writes =
        ["edited", "input", "input-edited", "made", "old"].map(|name| format!("write:{name}:job"));
    gangway(
        &cluster,
        &format!("submit SCRIBE input input-edited {}", writes.join(" ")),
    )
    .success();
    gangway(&cluster, "wait 1").success();
    for name in ["edited", "input-edited", "made"] {
        write(&cluster, name, "new");
    }
    let edited = fs::File::open(cluster.dir().join("edited")).unwrap();
    edited.set_modified(std::time::UNIX_EPOCH).unwrap();

    for outcome in ["fetched 5 files", "already in"] {
        let fetched = gangway(&cluster, "fetch 1").success().says(outcome);
        fetched.says("the job's copy is edited.job-1");
        let expected = [
            "edited=new",
            "edited.job-1=job",
            "input=job",
            "input-edited=new",
            "input-edited.job-1=job",
            "made=new",
            "made.job-1=job",
            "old=job",
        ];
        assert_eq!(contents(&cluster.dir()), expected);
    }
    assert_eq!(old.metadata().unwrap().mode() & 0o777, 0o640);
}

#[test]
fn another_directory_loses_none_of_its_files() {
    let cluster = Cluster::start(1, 1);
    write(&cluster, "other/out", "unrelated");
    gangway(&cluster, "submit SCRIBE write:out:job").success();
    gangway(&cluster, "wait 1").success();
    gangway(&cluster, "fetch 1 --to other").success();
    gangway(&cluster, "fetch 1 --to made/anew").success();
    let expected = [
        "made/anew/out=job",
        "other/out=unrelated",
        "other/out.job-1=job",
    ];
    assert_eq!(contents(&cluster.dir()), expected);
}

#[test]
fn no_link_leads_a_result_out_of_the_destination() {
    let cluster = Cluster::start(1, 1);
    write(&cluster, "../outside/file", "mine");
    symlink("../outside", cluster.dir().join("dir")).unwrap();
    symlink("../outside/file", cluster.dir().join("link")).unwrap();
    let finished = gangway(
        &cluster,
        "run SCRIBE write:dir/file:job write:link:job write:plain:job",
    );
    finished.exits(125).says("dir/file").says("gangway fetch 1");
    assert_eq!(contents(&cluster.dir().join("../outside")), ["file=mine"]);
    assert_eq!(contents(&cluster.dir()), ["link.job-1=job", "plain=job"]);
    assert_eq!(cluster.status("1")["results"]["fetched"], false);
}

#[test]
fn a_job_submitted_from_home_cannot_write_its_settings() {
    let cluster = Cluster::start(1, 1);
    write(&cluster, ".profile", "mine");
    let mut run = command(
        &cluster,
        "run SCRIBE write:.profile:job write:.ssh/rc:job write:out:job",
    );
    run.env("HOME", cluster.dir());
    Process::spawn(run)
        .finish()
        .success()
        .says("among your settings");
    let expected = [
        ".profile=mine",
        "gangway-job-1/.profile=job",
        "gangway-job-1/.ssh/rc=job",
        "out=job",
    ];
    assert_eq!(contents(&cluster.dir()), expected);
}

#[test]
fn results_come_back_however_the_job_ended_but_not_before() {
    let cluster = Cluster::start(1, 1);
    gangway(&cluster, "run -t 0:02 SCRIBE write:checkpoint:7 hang").exits(124);
    assert_eq!(read(&cluster, "checkpoint"), "7");

    gangway(&cluster, "submit SCRIBE write:partial:8 say:written hang").success();
    cluster.wait_for_line("2", "written");
    gangway(&cluster, "fetch 2")
        .exits(2)
        .says("job 2 has not ended");
    gangway(&cluster, "cancel 2").success();
    gangway(&cluster, "fetch 2").success();
    assert_eq!(read(&cluster, "partial"), "8");
}

#[test]
fn another_users_job_stays_beneath_the_admins_directory() {
    let site = Site::on_loopback("").with_nodes(1, 1);
    let (ann, root) = (site.log_in(&["ann"]), site.log_in(&["root", "--admin"]));
    gangway(&ann, "submit -o ../log SCRIBE say:hello write:out:job").success();
    gangway(&root, "wait 1").success();
    gangway(&root, "fetch 1").success();
    assert_eq!(contents(&root.dir()), ["log=hello\n", "out=job"]);
    assert_eq!(contents(&ann.dir()), [""; 0]);

    gangway(&ann, "fetch 1").success();
    assert_eq!(read(&ann, "../log"), "hello\n");
}

#[test]
fn a_folder_that_was_moved_into_place_counts_as_changed() {
    let cluster = Cluster::start(1, 1);
    for path in ["keep/result", "still/first", "still/second"] {
        write(&cluster, path, "old");
    }
    let writes =
        ["out/result", "still/first", "still/second"].map(|path| format!("write:{path}:job"));
    gangway(
        &cluster,
        &format!("submit SCRIBE mkdir:out mkdir:still {}", writes.join(" ")),
    )
    .success();
    gangway(&cluster, "wait 1").success();
    fs::rename(cluster.dir().join("keep"), cluster.dir().join("out")).unwrap();
    gangway(&cluster, "fetch 1").success();
    let expected = [
        "out/result=old",
        "out/result.job-1=job",
        "still/first=job",
        "still/second=job",
    ];
    assert_eq!(contents(&cluster.dir()), expected);
}

#[test]
fn an_output_file_waits_to_be_fetched_like_any_result() {
    let cluster = Cluster::start(1, 1);
    gangway(&cluster, "submit -o out.%j SCRIBE").success();
    gangway(&cluster, "wait 1").success();
    assert_eq!(cluster.status("1")["results"]["fetched"], false);
    gangway(&cluster, "fetch 1").success();
    assert_eq!(cluster.status("1")["results"]["fetched"], true);
}
