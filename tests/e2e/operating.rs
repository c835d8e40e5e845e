//! What an operator does: configures, drains, measures, backs up and keeps house.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::endings::stuck_module;
use crate::harness::{Cluster, Finished, Process, Workspace, c_module, wait_for};

/// A daemon with any command line, in the test's own workspace. It is killed when dropped.
struct Service {
    child: Child,
    log: tempfile::NamedTempFile,
}

impl Service {
    /// Returns once its log holds `ready`.
    fn start(workspace: &Workspace, args: &[&str], ready: &str) -> Self {
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut command = workspace.command(args);
        let child = command
            .stdin(Stdio::null())
            .stderr(File::create(&log).unwrap())
            .spawn()
            .unwrap();
        let mut daemon = Self { child, log };
        daemon.await_log(ready);
        daemon
    }

    fn await_log(&mut self, text: &str) {
        wait_for(text, || {
            let exit = self.child.try_wait().unwrap();
            let log = fs::read_to_string(&self.log).unwrap();
            assert!(
                log.contains(text) || exit.is_none(),
                "no {text:?} in:\n{log}"
            );
            log.contains(text).then_some(())
        });
    }

    fn exit_code(&mut self) -> Option<i32> {
        wait_for("the daemon to exit", || self.child.try_wait().unwrap()).code()
    }

    fn stop(mut self) {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
        assert_eq!(self.exit_code(), Some(0));
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn controller(workspace: &Workspace, dir: &str) -> Service {
    Service::start(workspace, &["controller", "--dir", dir], "up at")
}

fn up_with(workspace: &Workspace, config: &str) -> Service {
    fs::write(workspace.dir().join("site.toml"), config).unwrap();
    Service::start(
        workspace,
        &["up", "--dir", "head", "--config", "site.toml"],
        "up at",
    )
}

/// Runs a command as the admin of the controller in `dir`.
fn admin(workspace: &Workspace, dir: &Path, args: &[&str]) -> Finished {
    let mut command = workspace.command(args);
    command.env("GANGWAY_CLUSTER", dir.join("admin.toml"));
    Process::spawn(command).finish()
}

fn head(workspace: &Workspace, args: &[&str]) -> Finished {
    admin(workspace, Path::new("head"), args)
}

fn line(finished: Finished) -> String {
    finished.success().stdout.trim_end().into()
}

fn column(rows: Value, name: &str) -> Value {
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| row[name].clone())
        .collect()
}

/// Prints a line, and writes `result.txt`.
fn writer() -> String {
    c_module(
        r#"#include <stdio.h>
        int main(void) { puts("written"); return fputs("42\n", fopen("result.txt", "w")) < 0; }"#,
    )
}

#[test]
fn a_mistake_in_the_configuration_is_refused_by_its_line() {
    let workspace = Workspace::new();
    fs::create_dir(workspace.dir().join("d")).unwrap();
    let text = "\u{feff}[node]\r\ncpus = 2\r\n\r\n[controller]\r\nkeep_for = 28\r\n";
    fs::write(workspace.dir().join("d/gangway.toml"), text).unwrap();
    for daemon in ["controller", "up", "node"] {
        workspace
            .gangway(&[daemon, "--dir", "d"])
            .exits(2)
            .says("d/gangway.toml:5: 28 needs a unit");
    }
    let missing = workspace.gangway(&["controller", "--dir", "e", "--config", "absent.toml"]);
    missing
        .exits(2)
        .says("cannot read the configuration absent.toml");
}

#[test]
fn flags_win_over_the_configuration() {
    let workspace = Workspace::new();
    let _head = controller(&workspace, "head");
    let text =
        "[node]\nname = 'oak'\ncpus = 3\nmem = '5G'\nfeatures = ['quiet']\nrank_address = 'lo'\n";
    fs::write(workspace.dir().join("site.toml"), text).unwrap();
    let token = line(head(&workspace, &["invite", "node"]));
    let args = [
        "node",
        "--dir",
        "n",
        "--config",
        "site.toml",
        "--cpus",
        "7",
        "--join",
        &token,
    ];
    let _node = Service::start(&workspace, &args, "joined");

    let node = head(&workspace, &["nodes", "--json"]).json()[0].take();
    let offer = ["name", "cpus", "memory_bytes", "allow_native"].map(|field| &node[field]);
    assert_eq!(json!(offer), json!(["oak", 7, 5u64 << 30, []]));
    assert_eq!(node["architecture"], std::env::consts::ARCH);
    assert!(
        node["features"]
            .as_array()
            .unwrap()
            .contains(&json!("quiet"))
    );
}

#[test]
fn a_drained_node_finishes_its_job_and_takes_no_more_until_resumed() {
    let cluster = Cluster::start(1, 2);
    let running = cluster.submit(&[&stuck_module()]);
    cluster.wait_for_state(&running, "RUNNING");
    cluster
        .gangway(&["nodes", "drain", "node1", "--reason", "new fan"])
        .success();
    let waiting = cluster.submit(&[&writer()]);
    let node = || cluster.gangway(&["nodes", "--json"]).json()[0].take();
    assert_eq!(
        json!([node()["state"], node()["drained"]]),
        json!(["DRAINING", "new fan"])
    );
    cluster
        .gangway(&["nodes", "remove", "node1"])
        .exits(2)
        .says("still runs jobs");

    cluster.gangway(&["cancel", &running]).success();
    assert_eq!(node()["state"], "DRAINED");
    assert_eq!(cluster.status(&waiting)["state"], "PENDING");
    cluster.gangway(&["nodes", "resume", "node1"]).success();
    cluster.gangway(&["wait", &waiting]).success();
    cluster
        .gangway(&["nodes", "drain", "node9"])
        .exits(2)
        .says("there is no node node9");
}

#[test]
fn a_removed_node_needs_a_new_token_even_if_its_old_one_has_uses_left() {
    let workspace = Workspace::new();
    let _head = controller(&workspace, "head");
    let [old, new] = [(); 2].map(|()| line(head(&workspace, &["invite", "node", "--count", "5"])));
    let join = |token| ["node", "--dir", "n", "--name", "oak", "--join", token];
    Service::start(&workspace, &join(&old), "joined").stop();
    let mut node = Service::start(&workspace, &join(&old), "joined");
    workspace
        .gangway(&join(&old))
        .exits(2)
        .says("another gangway is using it");

    head(&workspace, &["nodes", "remove", "oak"]).success();
    assert_eq!(node.exit_code(), Some(2));
    assert_eq!(head(&workspace, &["nodes", "--json"]).json(), json!([]));
    workspace.gangway(&join(&old)).exits(2).says("revoked");
    let _node = Service::start(&workspace, &join(&new), "joined");
    assert_eq!(
        column(head(&workspace, &["members", "--json"]).json(), "name"),
        json!(["admin", "oak"])
    );
}

#[test]
fn a_node_waits_for_a_controller_that_comes_back_on_its_port() {
    let workspace = Workspace::new();
    let first = controller(&workspace, "head");
    let token = line(head(&workspace, &["invite", "node"]));
    first.stop();
    let args = ["node", "--dir", "n", "--name", "oak", "--join", &token];
    let mut node = Service::start(&workspace, &args, "waiting for the controller");
    let _second = controller(&workspace, "head");
    node.await_log("joined");
}

#[test]
fn a_backup_of_a_live_controller_holds_its_jobs_files_and_members() {
    let cluster = Cluster::start(1, 1);
    let ended = cluster.submit(&[&writer()]);
    cluster.wait_for_state(&ended, "COMPLETED");
    cluster.gangway(&["nodes", "drain", "node1"]).success();
    let waiting = cluster.submit(&[&writer()]);
    let token = line(cluster.gangway(&["invite", "user", "ada"]));
    cluster.gangway(&["login", &token]).success();
    let (dir, copy) = (cluster.state_dir(), cluster.dir().with_file_name("copy"));
    let backup = ["backup", "--dir", dir.to_str().unwrap(), "../copy"];
    cluster.gangway(&backup).success();
    cluster.gangway(&backup).exits(2).says("exists already");

    // The original still holds its port.
    let mut restored = Service::start(&cluster, &["up", "--dir", "../copy"], "up at");
    restored.await_log("cannot keep port");
    let ask = |args: &[&str]| admin(&cluster, &copy, args);
    assert_eq!(line(ask(&["logs", &ended])), "written");
    ask(&["fetch", &ended]).success();
    assert_eq!(
        fs::read_to_string(cluster.dir().join("result.txt")).unwrap(),
        "42\n"
    );
    assert_eq!(
        column(ask(&["members", "--json"]).json(), "name"),
        json!(["ada", "admin", "node1"])
    );
    assert_eq!(
        ask(&["status", "--json", &waiting]).json()["state"],
        "PENDING"
    );
    ask(&["nodes", "resume", "node1"]).success();
    ask(&["wait", &waiting]).success();
}

#[test]
fn netcheck_measures_a_pair_and_names_a_node_that_is_down() {
    let cluster = Cluster::start(2, 1);
    let token = line(cluster.gangway(&["invite", "node"]));
    Service::start(
        &cluster,
        &["node", "--dir", "n", "--name", "oak", "--join", &token],
        "joined",
    )
    .stop();
    wait_for("oak to be down", || {
        (cluster.gangway(&["nodes", "--json"]).json()[2]["state"] == "DOWN").then_some(())
    });

    let links = cluster
        .gangway(&["netcheck", "--json"])
        .says("oak is down")
        .json();
    assert_eq!(column(links.clone(), "nodes"), json!([["node1", "node2"]]));
    assert_eq!(links[0].get("problem"), Some(&Value::Null));
    assert!(
        links[0]["addresses"][1]
            .as_str()
            .unwrap()
            .starts_with("127.0.0.1:")
    );
    for figure in ["latency_us", "bytes_per_second"] {
        assert!(links[0][figure].as_f64().unwrap() > 0.0, "{links}");
    }
}

#[test]
fn keys_are_private_and_a_second_login_keeps_the_first() {
    let workspace = Workspace::new();
    let _head = controller(&workspace, "head");
    let token = line(head(&workspace, &["invite", "node"]));
    let _node = Service::start(
        &workspace,
        &["node", "--dir", "n", "--name", "oak", "--join", &token],
        "joined",
    );
    let token = line(head(&workspace, &["invite", "user", "ada"]));
    workspace
        .spawn(&["login", "-"])
        .finish_with_input(token.into())
        .success();
    let login = workspace.dir().join("../config/gangway/cluster.toml");
    let first = fs::read(&login).unwrap();
    workspace.gangway(&["members"]).exits(2).says("user role");

    let token = line(head(&workspace, &["invite", "user", "bob", "--admin"]));
    workspace
        .gangway(&["login", &token])
        .success()
        .says("cluster.toml.1");
    workspace
        .gangway(&["login", &token])
        .exits(2)
        .says("has been used");
    workspace.gangway(&["members"]).success();
    assert_eq!(fs::read(login.with_added_extension("1")).unwrap(), first);

    for (dir, keys) in [("head", 3), ("n", 1), ("../config/gangway", 2)] {
        let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
        let dir = workspace.dir().join(dir);
        assert_eq!(mode(&dir), 0o700, "{dir:?}");
        let files = fs::read_dir(&dir)
            .unwrap()
            .map(|entry| entry.unwrap().path());
        let secrets = files
            .filter(|file| fs::read_to_string(file).is_ok_and(|text| text.contains("PRIVATE KEY")));
        assert_eq!(
            secrets.map(|file| mode(&file)).collect::<Vec<_>>(),
            vec![0o600; keys],
            "{dir:?}"
        );
    }
}

#[test]
fn unfetched_results_expire_after_a_warning_and_take_their_files_along() {
    let workspace = Workspace::new();
    let module = writer();
    let mut up = up_with(&workspace, "[controller]\nkeep_for = '4s'\n");
    let job = line(head(&workspace, &["submit", &module]));
    up.await_log("job 1 of admin has results that were never fetched");
    for folder in ["head/blobs/admin", "head/logs"] {
        let files = || fs::read_dir(workspace.dir().join(folder)).unwrap().count();
        wait_for(folder, || (files() == 0).then_some(()));
    }
    head(&workspace, &["status", &job]).exits(2).says("expired");
    assert_eq!(line(head(&workspace, &["submit", &module])), "2");
}

#[test]
fn a_controller_short_of_disk_refuses_work_and_still_answers() {
    let workspace = Workspace::new();
    let up = up_with(&workspace, "[controller]\nmin_free = '1000000T'\n");
    head(&workspace, &["submit", &writer()])
        .exits(2)
        .says("disk is full");
    assert_eq!(head(&workspace, &["queue", "--json"]).json(), json!([]));
    up.stop();
    let _up = up_with(&workspace, "[controller]\nmin_free = '1K'\n");
    assert_eq!(line(head(&workspace, &["submit", &writer()])), "1");
}

#[test]
fn a_node_whose_directory_fails_is_drained_and_its_job_moves_on() {
    let cluster = Cluster::start(2, 1);
    let scratch = cluster.state_dir().join("nodes/node1/scratch");
    fs::remove_dir(&scratch).unwrap();
    fs::write(&scratch, "").unwrap();
    let job = cluster.submit(&[&c_module("int main(void) { return 0; }")]);
    cluster.gangway(&["wait", &job]).success();
    let node = &cluster.gangway(&["nodes", "--json"]).json()[0];
    assert_eq!(node["state"], "DRAINED");
    assert!(
        node["drained"]
            .as_str()
            .unwrap()
            .contains("cannot be written")
    );
}
