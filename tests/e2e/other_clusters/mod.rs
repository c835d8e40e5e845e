//! Jobs on machines that belong to another scheduler, or to none.

mod slurm;
mod ssh;
mod volcano;

use std::fs;
use std::path::{Path, PathBuf};

use rustix::process::Pid;

use crate::harness::{Puppet, Workspace, c_module, is_alive, wait_for};

/// A directory with `copyist.wasm`, its input `in.txt`, and `puppet.wasm`.
fn workspace() -> Workspace {
    let workspace = Workspace::with(&[("in.txt", "words")]);
    let copyist = c_module(include_str!("../guests/copyist.c"));
    fs::copy(copyist, workspace.dir().join("copyist.wasm")).unwrap();
    fs::copy(Puppet::module(), workspace.dir().join("puppet.wasm")).unwrap();
    workspace
}

/// What `copyist.wasm in.txt` prints with its ranks on these nodes.
fn greetings(nodes: &[&str]) -> Vec<String> {
    let sum: usize = (0..nodes.len()).sum();
    let greet = |(rank, node)| format!("{rank} on {node}: sum {sum}, words");
    nodes.iter().enumerate().map(greet).collect()
}

/// A test's `TMPDIR`, by which its directories and its processes are known.
struct Traces(PathBuf);

impl Traces {
    fn beside(workspace: &Workspace) -> Self {
        let tmp = workspace.dir().with_file_name("tmp");
        fs::create_dir(&tmp).unwrap();
        Self(tmp)
    }

    /// Each process that has this `TMPDIR` or names a directory there, with its command line.
    fn processes(&self) -> Vec<(Pid, String)> {
        let tmp = self.0.display();
        let find = |dir: &Path| {
            let pid = Pid::from_raw(dir.file_name()?.to_str()?.parse().ok()?)?;
            let read = |name| {
                let bytes = fs::read(dir.join(name)).ok()?;
                Some(String::from_utf8_lossy(&bytes).replace('\0', " "))
            };
            let (words, variables) = (read("cmdline")?, read("environ")?);
            let is_ours =
                variables.contains(&format!("TMPDIR={tmp} ")) || words.contains(&format!("{tmp}/"));
            (is_ours && is_alive(pid)).then_some((pid, words))
        };
        let entries = fs::read_dir("/proc").unwrap().flatten();
        entries.filter_map(|entry| find(&entry.path())).collect()
    }

    fn directories(&self) -> usize {
        fs::read_dir(&self.0).unwrap().count()
    }

    #[track_caller]
    fn assert_none(&self) {
        assert_eq!((self.directories(), self.processes()), (0, Vec::new()));
    }

    #[track_caller]
    fn wait_until_none(&self) {
        wait_for("every trace to go", || {
            (self.directories() == 0 && self.processes().is_empty()).then_some(())
        });
    }
}
