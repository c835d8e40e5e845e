//! Jobs inside an allocation of Debian's Slurm.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use rustix::process::Signal;

use super::{Traces, greetings, workspace};
use crate::harness::{Finished, GANGWAY, Process, SYSTEM_PATH, Slurm, Workspace, wait_for};

/// Someone on a Slurm cluster who has a saved login, and whose `PATH` begins with Gangway's `srun`.
struct User {
    slurm: Slurm,
    traces: Traces,
    workspace: Workspace,
}

impl User {
    fn new() -> Option<Self> {
        let partition = "PartitionName=all Nodes=ALL Default=YES";
        let slurm = Slurm::start(&[("n1", 2), ("n2", 2)], partition)?;
        let workspace = workspace();
        let beside = |name: &str| {
            let path = workspace.dir().with_file_name(name);
            fs::create_dir_all(&path).unwrap();
            path
        };
        let alias = beside("aliases").join("srun");
        let script = "#!/bin/sh\n# Written by `gangway aliases`.\nexit 99\n";
        fs::write(&alias, script).unwrap();
        fs::set_permissions(&alias, fs::Permissions::from_mode(0o755)).unwrap();
        symlink(GANGWAY, beside("bin").join("gangway")).unwrap();
        symlink(GANGWAY, beside("bin").join("srun")).unwrap();
        fs::create_dir(beside("config").join("gangway")).unwrap();
        fs::write(beside("config").join("gangway/cluster.toml"), "login").unwrap();
        let traces = Traces::beside(&workspace);
        Some(Self {
            slurm,
            traces,
            workspace,
        })
    }

    /// `line` is a command of Slurm's. What Slurm runs gets the user's `PATH` through `env`.
    fn command(&self, line: &str, inner: &str) -> Command {
        let root = self.workspace.dir().with_file_name("");
        let at = root.display();
        let line = format!("{line} env PATH={at}aliases:{at}bin:{SYSTEM_PATH} {inner}");
        let words: Vec<_> = line.split_whitespace().collect();
        let mut command = self.slurm.command(&self.workspace.dir(), &words);
        command.env("TMPDIR", &self.traces.0);
        command.env("XDG_CONFIG_HOME", root.join("config"));
        command.env("GANGWAY_CACHE", root.join("cache"));
        command
    }

    #[track_caller]
    fn run(&self, line: &str, inner: &str) -> Finished {
        let finished = Process::spawn(self.command(line, inner)).finish();
        self.traces.assert_none();
        finished
    }

    fn steps(&self) -> String {
        let words = ["squeue", "--steps", "-h", "-o", "%j"];
        self.slurm
            .run(&self.workspace.dir(), &words)
            .success()
            .stdout
    }
}

const COPY: &str = "gangway run copyist.wasm in.txt";

#[test]
fn a_job_takes_the_shape_of_its_allocation_and_works_in_place() {
    let Some(user) = User::new() else { return };
    let ran = user.run("salloc -Q -N2 -n3", COPY).success();
    assert_eq!(ran.sorted_lines(), greetings(&["n1", "n1", "n2"]));
    assert_eq!(ran.stderr, "", "nothing is staged or fetched");
    let copy = fs::read_to_string(user.workspace.dir().join("copy.2"));
    assert_eq!(copy.unwrap(), "words");

    let failed = user.run("salloc -Q -N2 -n2 -c2", &format!("{COPY} 3"));
    assert_eq!(failed.exits(3).sorted_lines(), greetings(&["n1", "n2"]));

    let once = user.run("srun -N2 -n2", COPY).success().says("2 copies");
    assert_eq!(once.sorted_lines(), greetings(&["n1", "n2"]));

    let from_a_shell = user.run("env SLURM_PTY_PORT=1 srun -N2 -n2", COPY);
    assert_eq!(from_a_shell.sorted_lines(), greetings(&["n1", "n2"]));
    let script = user.workspace.dir().join("job.sh");
    fs::write(&script, "#!/bin/sh\nexec \"$@\"\n").unwrap();
    let from_a_step = "env SLURM_STEP_NODELIST=n2 SLURM_STEP_TASKS_PER_NODE=1 sbatch -W -N2 -o out";
    user.run(&format!("{from_a_step} job.sh"), COPY).success();
    let out = fs::read_to_string(script.with_file_name("out")).unwrap();
    assert!(out.contains("1 on n2") && out.contains("0 on n1"), "{out}");

    let hpl = user.run("salloc -Q -N2 -n2", "gangway hpl --size 200 --blas faer");
    let report = hpl.success().stdout;
    assert!(
        report.contains("PASSED") && report.contains("     1     2 "),
        "{report}"
    );

    let local = user.run("salloc -Q -N2", "gangway run --local copyist.wasm in.txt");
    assert_eq!(local.success().sorted_lines(), greetings(&["node1"]));
    let too_wide = user.run("salloc -Q -N2", "gangway run -N3 copyist.wasm");
    too_wide.exits(2).says("needs 3 nodes");
    // Here the saved login counts, and so is found to be no cluster file.
    let own = user.run("salloc -Q -N2", &format!("GANGWAY_ALLOCATION=1 {COPY}"));
    own.exits(2).says("is not a cluster file");
}

#[test]
fn however_the_command_ends_it_leaves_nothing_in_the_allocation() {
    let Some(user) = User::new() else { return };
    let words = ["salloc", "--no-shell", "-N2"];
    user.slurm.run(&user.workspace.dir(), &words).success();
    let variables = format!(
        "SLURM_JOB_ID={} SLURM_JOB_NODELIST=n[1-2] SLURM_JOB_CPUS_PER_NODE=1(x2)",
        user.slurm.jobs()[0]
    );
    let no_step_is_left = || wait_for("no step", || user.steps().is_empty().then_some(()));
    for (signal, code) in [(Signal::INT, Some(125)), (Signal::KILL, None)] {
        let inner = format!("{variables} gangway run puppet.wasm puppet");
        let mut job = Process::spawn(user.command("", &inner));
        assert_eq!(job.read_line(), "began on n1");
        assert_eq!(
            (user.traces.directories(), &*user.steps()),
            (3, "gangway\n")
        );
        job.signal(signal);
        assert_eq!(job.finish().code, code);
        user.traces.wait_until_none();
        no_step_is_left();
    }

    let astray = user.run("", &format!("{variables} GANGWAY_INTERFACE=absent0 {COPY}"));
    astray.exits(2).says("no interface named absent0");
    let ended = user.run("", &format!("{variables} SLURM_JOB_ID=9999 {COPY}"));
    ended.exits(2).says("cannot start a node").says("job 9999");
}
