//! What a user may keep on the controller's disk and in its queue, and stage on a node.

use std::fs;

use gangway_wire::blob::BlobHash;
use gangway_wire::manifest::{Entry, Manifest};
use gangway_wire::protocol::{ClientRequest, Reply};

use super::peer::{Peer, assert_says, file, idler, manifest_of, user};
use crate::harness::{Finished, Site, Workspace, c_module, wait_for};

const SETTING: &str = "raise max_stored_per_user";

/// Tries to submit a job with an input of so many KiB.
fn stage(machine: &Workspace, kibibytes: usize) -> Finished {
    fs::write(machine.dir().join("input"), vec![1; kibibytes << 10]).unwrap();
    machine.gangway(&["submit", &idler(), "input"])
}

/// Prints as many KiB as its first argument says, and leaves a file of as many as its second.
fn spender() -> String {
    c_module(
        r#"
        #include <stdio.h>
        #include <stdlib.h>

        int main(int argc, char **argv) {
            FILE *result = fopen("result", "w");
            for (int left = atoi(argv[1]); left--;) printf("%1023d\n", left);
            for (int left = atoi(argv[2]); left--;) fprintf(result, "%1023d\n", left);
        }"#,
    )
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn uploads_count_from_their_start_and_all_that_is_kept_counts_after_a_restart() {
    let mut site = Site::on_loopback("max_stored_per_user = '2M'").with_nodes(1, 1);
    let (ada, key) = user(&site, "ada");
    let (peer, hash) = (Peer::dial(&key).await, BlobHash::of(b""));
    let size = 1900 << 10;
    let _unfinished = peer.stall_on(ClientRequest::PutBlob { hash, size }).await;
    let folder = site.controller.state_dir().join("blobs/ada");
    let files = || fs::read_dir(&folder).map_or(0, Iterator::count);
    wait_for("the upload to begin", || (files() == 1).then_some(()));
    stage(&ada, 500).exits(2).says(SETTING);
    stage(&site, 500).success();

    let before = files();
    site.restart_controller();
    assert_eq!(files(), before - 1);
    stage(&ada, 500).success();
    // Neither the log nor the result would be enough alone.
    ada.gangway(&["run", &spender(), "400", "400"]).success();
    stage(&ada, 900).exits(2).says(SETTING);
    site.restart_controller();
    stage(&ada, 900).exits(2).says(SETTING);
    // Nor is there room for the records of so many tasks.
    (ada.gangway(&["submit", "-a1-1000", &idler()]).exits(2)).says(SETTING);
    stage(&ada, 100).success();
}

#[test]
fn output_and_results_stop_at_twice_the_limit_and_expiry_makes_room() {
    let site = Site::on_loopback("max_stored_per_user = '1M'\nkeep_for = '2s'").with_nodes(1, 1);
    let too_large = site.gangway(&["run", &spender(), "0", "2100"]);
    too_large.says("result was lost").says(SETTING);
    let run = site.gangway(&["run", &spender(), "4000", "0"]);
    let run = run
        .says("some output was lost")
        .says("twice the limit of 1M");
    let kept = run.says(SETTING).stdout.len();
    assert!(((1 << 20)..=(2 << 20)).contains(&kept), "{kept}");
    let folder = site.controller.state_dir().join("logs");
    wait_for("the log to expire", || {
        (fs::read_dir(&folder).unwrap().count() == 0).then_some(())
    });
    wait_for("room", || (stage(&site, 980).code == Some(0)).then_some(()));
}

#[test]
fn a_users_waiting_jobs_take_only_their_share_of_memory() {
    let site = Site::on_loopback("max_queue_memory_per_user = '250K'").with_nodes(1, 1);
    let (ada, module, long) = (site.log_in(&["ada"]), idler(), "x".repeat(100_000));
    let submit = ["submit", "--hold", &module, &long];
    ada.gangway(&submit).success();
    ada.gangway(&submit).success();
    (ada.gangway(&submit).exits(2)).says("raise max_queue_memory_per_user");
    site.gangway(&submit).success();
    ada.gangway(&["cancel", "1"]).success();
    ada.gangway(&submit).success();
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_small_upload_cannot_fill_a_nodes_disk() {
    let site = Site::on_loopback("max_stored_per_user = '4000T'").with_nodes(1, 1);
    let (ada, key) = user(&site, "ada");
    let (peer, module) = (Peer::dial(&key).await, idler());
    let hash = peer.put(b"often").await;
    let copies = |count, size| {
        let mut manifest = Manifest::default();
        for index in 0..count {
            (manifest.insert(format!("{index}"), Entry::File { hash, size })).unwrap();
        }
        manifest.encode().unwrap()
    };
    let submit = async |manifest: Vec<u8>| peer.submit(&module, Some(&manifest), |_| ()).await;
    let run = async |manifest| match submit(manifest).await {
        Reply::Accepted(job) => ada.gangway(&["wait", &job.to_string()]),
        other => panic!("{other:?}"),
    };
    assert_says(submit(copies(5000, 1 << 40)).await, SETTING);
    (run(copies(3000, 1 << 40)).await.exits(125)).says("the node's disk has");
    run(manifest_of("honest", file(b"often"))).await.success();
    (run(copies(1, 1)).await.exits(125)).says("not of the size that was listed");
    assert_eq!(
        site.gangway(&["nodes", "--json"]).json()[0]["state"],
        "IDLE"
    );

    let deep = peer.submit(&module, None, |spec| {
        spec.files.stdout = Some("d/".repeat(3000));
    });
    assert_says(deep.await, "the name of an output file takes 6000 bytes");
}
