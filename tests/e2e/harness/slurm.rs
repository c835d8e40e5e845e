//! A private cluster of Debian's Slurm on loopback, under this account.

use std::fs;
use std::net::ToSocketAddrs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::server::{self, SYSTEM_PATH, Server};
use super::{Finished, Process, skip, wait_for};

/// How long cancelled jobs get to end before the daemons are killed.
const LAST_JOBS: Duration = Duration::from_secs(20);

/// It has no accounting database, binds no task to a core, and starts a job as soon as it can.
pub struct Slurm {
    daemons: Vec<Server>,
    dir: TempDir,
}

impl Slurm {
    /// `nodes` are names and CPU counts; each node has 4000 MB. `lines` end `slurm.conf`, and
    /// must hold a partition, as `PartitionName=all Nodes=ALL Default=YES`.
    ///
    /// Gives nothing, and says that the test is skipped, where Slurm cannot run.
    pub fn start(nodes: &[(&str, u32)], lines: &str) -> Option<Self> {
        if !server::are_installed(&["munged", "slurmctld", "slurmd", "srun"]) {
            return None;
        }
        let wrapper = loopback_wrapper()?;
        let mut slurm = Self {
            daemons: Vec::new(),
            dir: tempfile::tempdir().unwrap(),
        };
        let dir = slurm.dir.path().to_owned();
        fs::write(slurm.conf(), configuration(&dir, nodes) + lines + "\n").unwrap();

        let at = dir.display();
        let key = format!("{at}/munge.key");
        slurm.run(&dir, &["mungekey", "-k", &key]).success();
        // Without `--force`, it wants a directory that every account can enter.
        let munged = format!(
            "munged --foreground --force --key-file={key} --socket={at}/munge \
             --pid-file={at}/munged.pid --seed-file={at}/munge.seed"
        );
        slurm.launch("munged", &[], &munged);
        slurm.wait_until("munged", |_| dir.join("munge").exists());
        slurm.launch("slurmctld", wrapper, "slurmctld -D -c");
        // A node that finds no controller waits a second before it tries again.
        slurm.wait_until("slurmctld", |slurm| {
            slurm.run(&dir, &["scontrol", "ping"]).stdout.contains("UP")
        });
        for (name, _) in nodes {
            slurm.launch(name, wrapper, &format!("slurmd -D -c -N {name}"));
        }
        slurm.wait_until("Slurm's nodes", |slurm| {
            let shown = slurm.run(&dir, &["scontrol", "show", "nodes"]).stdout;
            shown.matches("State=IDLE ").count() == nodes.len()
        });
        Some(slurm)
    }

    /// What `SLURM_CONF` must name.
    pub fn conf(&self) -> PathBuf {
        self.dir.path().join("slurm.conf")
    }

    /// One of Slurm's own commands and its arguments, in `dir`, with next to no variables.
    pub fn command(&self, dir: &Path, words: &[&str]) -> Command {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).current_dir(dir).env_clear();
        command.env("PATH", SYSTEM_PATH);
        command.env("SLURM_CONF", self.conf());
        command
    }

    /// Runs such a command to its end, with empty input.
    pub fn run(&self, dir: &Path, words: &[&str]) -> Finished {
        Process::spawn(self.command(dir, words)).finish()
    }

    /// The ids of the jobs that wait, run or are ending.
    pub fn jobs(&self) -> Vec<String> {
        let listed = self.run(self.dir.path(), &["squeue", "-h", "-o", "%A"]);
        listed.stdout.lines().map(str::to_owned).collect()
    }

    fn launch(&mut self, name: &str, wrapper: &[&str], line: &str) {
        let words: Vec<_> = wrapper.iter().copied().chain(line.split(' ')).collect();
        let mut command = self.command(self.dir.path(), &words);
        let log = self.dir.path().join(format!("{name}.log"));
        self.daemons.push(Server::start(&mut command, log));
    }

    fn wait_until(&mut self, what: &str, condition: impl Fn(&Self) -> bool) {
        wait_for(what, || {
            self.daemons.iter_mut().for_each(Server::assert_alive);
            condition(self).then_some(())
        });
    }
}

impl Drop for Slurm {
    /// A step's processes are no children of its node's daemon, so they have to end first.
    fn drop(&mut self) {
        let start = Instant::now();
        loop {
            let jobs = self.jobs();
            if jobs.is_empty() || start.elapsed() > LAST_JOBS {
                break;
            }
            let _ = (self.command(self.dir.path(), &["scancel"]).args(jobs)).output();
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}

/// The daemons listen at whatever address the host's name has. Where that is not loopback, these
/// words give them another name.
fn loopback_wrapper() -> Option<&'static [&'static str]> {
    const RENAMED: &[&str] = &[
        "unshare",
        "--uts",
        "sh",
        "-ec",
        "hostname localhost; exec \"$@\"",
        "sh",
    ];
    let host = rustix::system::uname();
    let host = host.nodename().to_string_lossy();
    let mut addresses = (&*host, 0).to_socket_addrs().into_iter().flatten();
    if (addresses.find(|it| it.is_ipv4())).is_some_and(|it| it.ip().to_string() == "127.0.0.1") {
        return Some(&[]);
    }
    let trial = Command::new(RENAMED[0]).args(&RENAMED[1..]).output();
    if trial.is_ok_and(|output| output.status.success()) {
        return Some(RENAMED);
    }
    let cause = format!("Slurm would listen at {host}'s address, which is not 127.0.0.1");
    skip(server::REQUIRED, &cause);
    None
}

fn configuration(dir: &Path, nodes: &[(&str, u32)]) -> String {
    let ports = server::free_ports(nodes.len() + 1);
    let (dir, user) = (dir.display(), rustix::process::getuid().as_raw());
    let mut lines = vec![
        "ClusterName=test".to_owned(),
        format!("SlurmUser={user}\nSlurmdUser={user}"),
        format!(
            "SlurmctldHost=localhost(127.0.0.1)\nSlurmctldPort={}",
            ports[0]
        ),
        format!("AuthInfo=socket={dir}/munge"),
        format!("StateSaveLocation={dir}/state\nSlurmdSpoolDir={dir}/spool-%n"),
        format!("SlurmctldPidFile={dir}/slurmctld.pid\nSlurmdPidFile={dir}/%n.pid"),
        format!("JobCompType=jobcomp/filetxt\nJobCompLoc={dir}/ended"),
        "CommunicationParameters=NoCtldInAddrAny,NoInAddrAny".into(),
        "MailProg=/bin/true\nMpiDefault=none\nKillWait=2".into(),
        "ProctrackType=proctrack/linuxproc\nTaskPlugin=task/none".into(),
        "SelectType=select/cons_tres\nSelectTypeParameters=CR_CPU".into(),
        "SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,bf_interval=1".into(),
        "SlurmdParameters=config_overrides".into(),
    ];
    for ((name, cpus), port) in nodes.iter().zip(&ports[1..]) {
        lines.push(format!(
            "NodeName={name} NodeHostname=localhost NodeAddr=127.0.0.1 Port={port} CPUs={cpus} \
             RealMemory=4000"
        ));
    }
    lines.join("\n") + "\n"
}
