//! Jobs on the hosts of a file, through a real sshd.

use std::fs;

use rustix::process::{Signal, kill_process};

use super::{Traces, greetings, workspace};
use crate::harness::{Sshd, Workspace};

fn with_sshd(hosts: &str) -> Option<(Workspace, Traces, Sshd)> {
    let mut workspace = workspace();
    let traces = Traces::beside(&workspace);
    let sshd = Sshd::start(&traces.0)?;
    fs::write(workspace.dir().join("hosts"), hosts).unwrap();
    workspace.env.push(("GANGWAY_SSH", sshd.client().into()));
    workspace.env.push(("TMPDIR", traces.0.clone().into()));
    Some((workspace, traces, sshd))
}

#[test]
fn a_job_fills_the_slots_of_a_hostfile_or_of_pbs() {
    let Some((mut workspace, traces, sshd)) = with_sshd("west slots=1\r\neast:2 # big\r\n") else {
        return;
    };
    let ran = workspace.gangway(&["run", "--hostfile", "hosts", "copyist.wasm", "in.txt"]);
    assert_eq!(
        ran.success().sorted_lines(),
        greetings(&["west", "east", "east"])
    );
    assert_eq!(sshd.logins(), 2);
    traces.assert_none();

    // Ranks may not have all of a home directory, so there the files travel.
    fs::write(workspace.dir().join("nodes"), "localhost\nb\nb\nc\n").unwrap();
    workspace.env.push(("PBS_NODEFILE", "nodes".into()));
    workspace.env.push(("HOME", workspace.dir().into()));
    let ran = workspace.gangway(&["run", "copyist.wasm", "in.txt"]);
    let ran = ran.success().says("it holds your home directory");
    assert_eq!(ran.sorted_lines(), greetings(&["localhost", "b", "b", "c"]));
    let copy = fs::read_to_string(workspace.dir().join("copy.3"));
    assert_eq!((&*copy.unwrap(), sshd.logins()), ("words", 4));
    workspace.gangway(&["hpl"]).exits(2).says("give --mem");
    traces.assert_none();
}

#[test]
fn a_host_that_fails_is_named_and_the_others_are_left_clean() {
    let Some((mut workspace, traces, _sshd)) = with_sshd("west:1\neast:1\n") else {
        return;
    };
    let mut job = workspace.spawn(&["run", "--hostfile", "hosts", "puppet.wasm", "puppet"]);
    assert_eq!(job.read_line(), "began on west");
    let is_node = |words: &str| !words.starts_with("ssh ") && words.ends_with("ssh east ");
    let mut nodes = traces.processes();
    nodes.retain(|(_, words)| is_node(words));
    assert_eq!(nodes.len(), 1, "{:?}", traces.processes());
    kill_process(nodes[0].0, Signal::KILL).unwrap();
    job.finish().exits(125).says("east");
    traces.wait_until_none();

    let refused = |workspace: &Workspace, hosts: &str| {
        fs::write(workspace.dir().join("hosts"), hosts).unwrap();
        let ran = workspace.gangway(&["run", "--hostfile", "hosts", "copyist.wasm"]);
        traces.wait_until_none();
        ran.exits(2)
    };
    let closed = refused(&workspace, "west\nclosed\n");
    closed
        .says("the login to closed")
        .says("Connection refused");
    refused(&workspace, "west\n-v\n").says("hosts:2: ");

    // A login to a host on which gangway is not installed.
    let elsewhere = r#"sh -c 'exec "$2.absent"' sh"#;
    workspace.env.push(("GANGWAY_SSH", elsewhere.into()));
    refused(&workspace, "west\n").says("Every host needs this gangway at /");
}
