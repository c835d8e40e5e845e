//! What reaches a job's working directory.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use super::{command, contents, gangway, read, write};
use crate::harness::{Cluster, Process};

#[test]
fn inputs_and_arguments_are_staged_and_results_come_back() {
    let cluster = Cluster::start(2, 1);
    let names = ["data/deep/a", "bare", "option", "absolute"];
    for name in names.into_iter().chain(["unnamed"]) {
        write(&cluster, name, name);
    }
    let absolute = cluster.dir().join("absolute");
    let line = format!(
        "run -N 2 --input data SCRIBE bare --mesh=./option {0} \
         read:data/deep/a read:bare read:option read:{0} write:out/sum:42",
        absolute.display()
    );
    let finished = gangway(&cluster, &line).success();
    let finished = finished.says("staging 4 files (29B): absolute, bare, data/deep/a, option\n");
    let mut expected = [names, names].concat();
    expected.sort_unstable();
    assert_eq!(
        finished.says("fetched 1 file (2B)").sorted_lines(),
        expected
    );
    assert_eq!(read(&cluster, "out/sum"), "42");
    assert_eq!(cluster.status("1")["results"]["fetched"], true);
}

#[test]
fn nothing_is_sent_twice() {
    let cluster = Cluster::start(1, 1);
    // A blob that arrived again would be a new file.
    let blobs = || -> HashMap<_, _> {
        let entries = fs::read_dir(cluster.state_dir().join("blobs/admin")).unwrap();
        (entries
            .flatten()
            .map(|blob| (blob.file_name(), blob.metadata().unwrap().ino())))
        .collect()
    };
    write(&cluster, "data/a", "same");
    write(&cluster, "data/b", "same");
    gangway(&cluster, "run --input data SCRIBE read:data/b").success();
    let before = blobs();
    assert_eq!(before.len(), 3, "the module, the manifest and one file");

    write(&cluster, "data/c", "new");
    gangway(&cluster, "run --input data SCRIBE read:data/c").success();
    let mut after = blobs();
    assert_eq!(after.len(), 5);
    after.retain(|name, _| before.contains_key(name));
    assert_eq!(after, before);
}

#[test]
fn what_lies_outside_the_submit_directory_is_not_staged() {
    let cluster = Cluster::start(1, 1);
    write(&cluster, "../outside", "far");
    for (input, cause) in [
        ("../outside", "it lies outside"),
        ("missing", "No such file"),
    ] {
        let refused = gangway(&cluster, &format!("submit --input {input} SCRIBE"));
        assert_eq!(refused.exits(2).says(cause).stdout, "");
    }
    let noticed = gangway(&cluster, "run SCRIBE ../outside").success();
    noticed.says("../outside: it lies outside the submit directory");

    symlink("../outside", cluster.dir().join("link")).unwrap();
    let unnamed = gangway(&cluster, "run --input . SCRIBE read:link").exits(3);
    unnamed.says("link: the link leads out of the directory");
    let named = gangway(&cluster, "run --input link SCRIBE read:link");
    assert_eq!(named.success().stdout, "far\n");
}

#[test]
fn keys_are_never_staged() {
    let cluster = Cluster::start(1, 1);
    fs::copy(
        cluster.state_dir().join("admin.toml"),
        cluster.dir().join("copy"),
    )
    .unwrap();
    for (line, code) in [
        ("run --input copy SCRIBE read:copy", 2),
        ("run --input . SCRIBE read:copy", 3),
        ("run SCRIBE copy read:copy", 3),
    ] {
        let finished = gangway(&cluster, line).exits(code).says("never staged");
        assert_eq!(finished.stdout, "");
    }
}

#[test]
fn a_failed_job_names_the_files_that_it_could_not_open() {
    let cluster = Cluster::start(1, 1);
    write(&cluster, "mesh\u{1b}.dat", "here, but not staged");
    let failed = gangway(&cluster, "run SCRIBE read:mesh\u{1b}.dat").exits(3);
    let status = gangway(&cluster, "status 1").success().stdout;
    for report in [failed.stderr, status] {
        for text in ["could not open", r"mesh\u{1b}.dat", "--input"] {
            assert!(report.contains(text), "{report}");
        }
    }
    assert!(
        cluster.status("1")["unopened"][0]
            .as_str()
            .unwrap()
            .contains("mesh")
    );
}

#[test]
fn results_pass_from_job_to_job() {
    let cluster = Cluster::start(1, 1);
    gangway(&cluster, "submit SCRIBE write:one:1").success();
    gangway(&cluster, "wait 1")
        .success()
        .says("gangway fetch 1");
    gangway(&cluster, "submit SCRIBE hang").success();
    gangway(&cluster, "submit SCRIBE write:three:3").success();
    gangway(
        &cluster,
        "submit --input-from 1,3 SCRIBE read:one read:three",
    )
    .success();
    gangway(&cluster, "submit --input-from 2 SCRIBE").success();
    assert_eq!(
        cluster.status("4")["reason"],
        "Dependency: waits for job 3 to end"
    );

    gangway(&cluster, "cancel 2").success();
    assert_eq!(gangway(&cluster, "logs -f 4").success().stdout, "1\n3\n");
    gangway(&cluster, "wait 5")
        .exits(125)
        .says("job 2, whose results it needs");
    assert_eq!(contents(&cluster.dir()), [""; 0]);
}

#[test]
fn a_shared_directory_is_used_in_place_and_any_other_is_staged() {
    let homes = tempfile::tempdir().unwrap();
    let homes = homes.path().canonicalize().unwrap();
    let root = format!("{}/{{user}}", homes.display());
    let shared = homes.join("admin/work");
    fs::create_dir_all(&shared).unwrap();
    fs::write(shared.join("unnamed"), "seen").unwrap();
    let cluster = Cluster::start_with(1, 1, &["--shared-root", &root]);
    let in_shared = |line| {
        let mut command = command(&cluster, line);
        command.current_dir(&shared);
        Process::spawn(command).finish().success()
    };

    let quiet = in_shared("submit --wait -o logs/%j.out SCRIBE read:unnamed write:made:here");
    assert_eq!(quiet.stderr, "");
    assert_eq!(
        contents(&shared),
        ["logs/1.out=seen\n", "made=here", "unnamed=seen"]
    );
    in_shared("fetch 1").says("worked in the shared directory");

    let elsewhere = gangway(&cluster, "run SCRIBE write:passed:on").success();
    elsewhere
        .says("files are staged")
        .says("not under a shared_root");
    assert_eq!(read(&cluster, "passed"), "on");
    let next = in_shared("run --input-from 2 SCRIBE read:passed");
    assert_eq!(next.says("the results of job 2 are staged").stdout, "on\n");
}
