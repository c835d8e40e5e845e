//! Who may join, what each role may ask, and what one user sees of another's jobs.

use std::fs;

use gangway_wire::blob::BlobHash;
use gangway_wire::cluster::Credentials;
use gangway_wire::identity::Identity;
use gangway_wire::job::{Attempt, JobId, StepId};
use gangway_wire::member::{Secret, Token};
use gangway_wire::protocol::{AdminRequest, ClientRequest, NodeRequest, Reply, Request, StepKey};
use gangway_wire::units::Time;
use serde_json::Value;

use crate::endings::stuck_module;
use crate::harness::protocol::{ask, assert_refused, key_of};
use crate::harness::{Finished, Process, Puppet, Site, c_module, is_alive, wait_for};

fn user_key(site: &Site, name: &str) -> Credentials {
    let (token, machine) = (site.invite(&["user", name]), site.machine());
    machine
        .gangway(&["login", &token, "--to", "key.toml"])
        .success();
    Credentials::load(&machine.dir().join("key.toml")).unwrap()
}

fn gangway_as(site: &Site, who: &Credentials, args: &[&str]) -> Finished {
    let machine = site.machine();
    who.save(&machine.dir().join("key.toml")).unwrap();
    let mut command = machine.command(args);
    command.env("GANGWAY_CLUSTER", "key.toml");
    Process::spawn(command).finish()
}

/// Runs a node that is expected to be turned away.
fn join(site: &Site, token: &str, name: &str) -> Finished {
    let args = ["node", "--dir=state", "--name", name, "--join", token];
    site.machine().gangway(&args)
}

fn fetch_blob(job: u64, bytes: &[u8]) -> Request {
    let (job, attempt, step) = (JobId(job), Attempt(1), StepId(0));
    let (key, hash) = (StepKey { job, attempt, step }, BlobHash::of(bytes));
    Request::Node(NodeRequest::GetBlob { key, hash })
}

#[test]
fn each_key_may_ask_only_what_its_role_allows() {
    let site = Site::on_loopback("").with_nodes(1, 1);
    let (admin, node) = (key_of(&site.controller), key_of(&site.nodes[0]));
    let user = user_key(&site, "ada");
    let identity = Identity::generate().unwrap();
    let stranger = Credentials {
        identity,
        ..user.clone()
    };

    let nodes = Request::Client(ClientRequest::Nodes);
    let Reply::Nodes(mut listed) = ask(&user, &nodes) else {
        panic!("a user may list the nodes");
    };
    let (offer, holds) = (listed.remove(0).offer, Vec::new());
    let join = Request::Node(NodeRequest::Join { offer, holds });
    let (blob, members) = (fetch_blob(1, b""), Request::Admin(AdminRequest::Members));
    for (who, requests, cause) in [
        (&stranger, &[&nodes, &members, &join, &blob][..], "unknown"),
        (&node, &[&nodes, &members], "the node role"),
        (&user, &[&members, &join, &blob], "the user role"),
        (&admin, &[&join, &blob], "the admin role"),
    ] {
        requests
            .iter()
            .for_each(|request| assert_refused(who, request, cause));
    }

    let module = stuck_module();
    for (who, command, cause) in [
        (&stranger, &["queue"][..], "unknown"),
        (&stranger, &["submit", &module], "unknown"),
        (&node, &["submit", &module], "the node role"),
        (
            &user,
            &["invite", "user", "eve", "--admin"],
            "the user role",
        ),
        (&user, &["revoke", "node1"], "the user role"),
        (&user, &["netcheck"], "the user role"),
    ] {
        assert_eq!(
            gangway_as(&site, who, command).exits(2).says(cause).stdout,
            ""
        );
    }
    assert_eq!(
        gangway_as(&site, &user, &["submit", &module])
            .success()
            .stdout,
        "1\n"
    );
}

#[test]
fn a_token_admits_as_many_as_it_was_made_for() {
    let mut site = Site::on_loopback("");
    let token = site.invite(&["user", "ada"]);
    join(&site, &token, "impostor").exits(2).says("for a user");
    site.machine().gangway(&["login", &token]).success();
    site.restart_controller();
    let second = site.machine().gangway(&["login", &token]);
    second.exits(2).says("has been used");

    let token = site.invite(&["node", "--count", "2"]);
    let as_user = site.machine().gangway(&["login", &token]);
    as_user.exits(2).says("for a node");
    let machine = site.machine();
    let start = |name| {
        let node = machine.spawn(&["node", "--dir", name, "--name", name, "--join", &token]);
        site.wait_for_node(name, true);
        node
    };
    let _first = start("first");
    join(&site, &token, "first").exits(2).says("is taken");
    let _second = start("second");
    join(&site, &token, "third").exits(2).says("has been used");
}

#[test]
fn a_token_that_has_expired_or_was_never_given_out_is_refused() {
    let site = Site::on_loopback("");
    let user = site.invite(&["user", "ada", "--expires", "1s"]);
    let node = site.invite(&["node", "--expires", "1s"]);
    let made = Time::now();
    wait_for("them to expire", || {
        (Time::now().since(made).as_secs() >= 1).then_some(())
    });
    site.machine()
        .gangway(&["login", &user])
        .exits(2)
        .says("has expired");
    join(&site, &node, "late").exits(2).says("has expired");

    let secret = Secret::generate().unwrap();
    let unknown = Token {
        secret,
        ..user.parse().unwrap()
    }
    .to_string();
    let refused = site.machine().gangway(&["login", &unknown]);
    refused.exits(2).says("not one that this cluster knows");
}

#[test]
fn revoking_a_user_ends_their_open_commands_and_outlasts_a_restart() {
    let mut site = Site::on_loopback("").with_nodes(1, 1);
    let (ada, unused) = (site.log_in(&["ada"]), site.invite(&["user", "ada"]));
    let job = ada.submit(&[&stuck_module()]);
    let waiting = ada.spawn(&["wait", &job]);
    let mut following = ada.spawn(&["logs", "-f", &job]);
    assert_eq!(following.read_line(), "stuck");

    site.gangway(&["revoke", "ada"]).success();
    following.finish().exits(2).says("revoked");
    waiting.finish().exits(2).says("revoked");
    site.restart_controller();
    ada.gangway(&["queue"]).exits(2).says("revoked");
    site.machine()
        .gangway(&["login", &unused])
        .exits(2)
        .says("token");
    let members = site.gangway(&["members"]).success().stdout;
    let is_listed = |name| members.split_whitespace().any(|word| word == name);
    assert!(is_listed("operator") && !is_listed("ada"), "{members}");
}

#[test]
fn a_revoked_node_stops_and_its_job_moves_on() {
    let mut site = Site::on_loopback("").with_nodes(2, 1);
    let job = site.submit(&[&Puppet::module(), "moved"]);
    site.wait_for_line(&job, "began on node1");
    let runner = site.nodes[0].runners(1)[0];

    site.gangway(&["revoke", "node1"]).success();
    assert_eq!(site.nodes[0].exit_code(), Some(2));
    assert!(site.nodes[0].log().contains("revoked"));
    wait_for("its runner to go", || (!is_alive(runner)).then_some(()));
    site.wait_for_line(&job, "began on node2");
    site.nodes[0].restart();
    assert_eq!(site.nodes[0].exit_code(), Some(2));
}

/// Leaves its argument in its log, its results, its backtrace and the name of a missing file.
const TELLTALE: &str = r#"
#include <stdio.h>

__attribute__((noinline)) void private_function(void) { __builtin_trap(); }

int main(int argc, char **argv) {
    FILE *result = fopen("result", "w");
    fputs(argv[1], result);
    fclose(result);
    puts(argv[1]);
    fflush(stdout);
    if (!fopen(argv[1], "r")) private_function();
}
"#;

#[test]
fn another_user_sees_a_jobs_outline_and_nothing_more() {
    let site = Site::on_loopback("").with_nodes(1, 1);
    let (ada, bob) = (site.log_in(&["ada"]), site.log_in(&["bob"]));
    let failed = ada.submit(&[&c_module(TELLTALE), "private-word"]);
    let running = ada.submit(&[&stuck_module(), "private-word"]);
    ada.wait_for_line(&running, "stuck");

    for allowed in [&ada, &site.client] {
        let job = allowed.status(&failed);
        assert_eq!(job["args"][1], "private-word");
        assert!(job["reason"].to_string().contains("unreachable"), "{job}");
        assert!(
            job["backtrace"].to_string().contains("private_function"),
            "{job}"
        );
        assert_eq!(allowed.log(&failed), ["private-word"]);
        let result = fs::read(allowed.fetch(&failed).join("result"));
        assert_eq!(result.unwrap(), b"private-word");
    }

    let (outline, whole) = (bob.status(&failed), ada.status(&failed));
    for field in [
        "owner",
        "ranks",
        "state",
        "submitted_at",
        "started_at",
        "ended_at",
    ] {
        assert!(
            !outline[field].is_null() && outline[field] == whole[field],
            "{field}"
        );
    }
    assert_eq!(outline.get("args"), Some(&Value::Null));
    for command in [
        &["status", &failed][..],
        &["status", "--json", &failed],
        &["status", "--json", &running],
        &["wait", &failed],
        &["queue", "--json"],
        &["history", "--all", "--json"],
    ] {
        let Finished {
            stdout,
            stderr,
            code,
        } = bob.gangway(command);
        let shown = stdout + &stderr;
        assert_ne!(code, Some(2), "{shown}");
        assert!(
            !shown.contains("private") && !shown.contains("unreachable"),
            "{shown}"
        );
    }

    for command in [
        &["logs", &failed][..],
        &["logs", "-f", &running],
        &["fetch", &failed],
        &["cancel", &running],
    ] {
        assert_eq!(
            bob.gangway(command).exits(2).says("belongs to ada").stdout,
            ""
        );
    }
    let passed_on = bob.gangway(&["submit", "--input-from", &failed, &stuck_module()]);
    passed_on.exits(2).says("someone else's");
    let (job, hash) = (JobId(1), BlobHash::of(b"private-word"));
    let by_hash = Request::Client(ClientRequest::GetBlob { job, hash });
    assert_refused(&user_key(&site, "bob"), &by_hash, "belongs to ada");
    assert_eq!(ada.status(&running)["state"], "RUNNING");
    site.gangway(&["cancel", &running]).success();
}

#[test]
fn a_node_gets_only_the_files_that_its_jobs_need_and_only_while_they_run() {
    let site = Site::on_loopback("").with_nodes(2, 1);
    for (word, node) in [("first", "node1"), ("second", "node2")] {
        fs::write(site.dir().join("input"), word).unwrap();
        let job = site.submit(&["--input", "input", &Puppet::module(), word]);
        site.wait_for_line(&job, &format!("began on {node}"));
    }
    let (node, own) = (key_of(&site.nodes[0]), fetch_blob(1, b"first"));
    assert!(matches!(ask(&node, &own), Reply::Blob { size: 5 }));
    for others in [fetch_blob(1, b"second"), fetch_blob(2, b"second")] {
        assert_refused(&node, &others, "no job that needs");
    }
    site.gangway(&["cancel", "1"]).success();
    assert_refused(&node, &own, "no job that needs");
}

#[test]
fn revoking_withdraws_the_tokens_that_a_member_gave_or_used() {
    let site = Site::on_loopback("");
    let eve = site.log_in(&["eve", "--admin"]);
    let given = eve
        .gangway(&["invite", "user", "mallory", "--admin"])
        .success()
        .stdout;
    let used = site.invite(&["node", "--count", "2"]);
    let machine = site.machine();
    let _node = machine.spawn(&["node", "--dir", "n", "--name", "n", "--join", &used]);
    site.wait_for_node("n", true);
    for name in ["eve", "n"] {
        site.gangway(&["revoke", name]).success();
    }
    site.machine()
        .gangway(&["login", &given])
        .exits(2)
        .says("not one that this cluster knows");
    join(&site, &used, "n")
        .exits(2)
        .says("not one that this cluster knows");
}
