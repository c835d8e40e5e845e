//! Debian's Slurm on loopback, under this account, with its own state, ports and munge daemon.

use std::net::{Ipv4Addr, TcpListener, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::Queue;
use super::process::{self, Daemon};
use crate::Result;
use crate::contenders::stdout_of;

pub struct Slurm {
    dir: PathBuf,
    script: PathBuf,
    program: String,
    _daemons: Vec<Daemon>,
}

impl Slurm {
    /// One node, on which `program` is the job that does nothing.
    pub fn start(cpus: usize, program: &str) -> Result<Self> {
        let dir = process::empty_dir("slurm")?;
        fs::create_dir(dir.join("state"))?;
        fs::create_dir(dir.join("spool"))?;
        fs::write(dir.join("slurm.conf"), configuration(&dir, cpus)?)?;
        let script = dir.join("job.sh");
        fs::write(&script, format!("#!/bin/sh\nexec '{program}' \"$@\"\n"))?;

        let file = |flag: &str, name: &str| format!("--{flag}={}/{name}", dir.display());
        stdout_of(command(&dir, "mungekey").arg(file("keyfile", "munge.key")))?;
        let start = |name: &str, arguments: &[&str]| {
            Daemon::start(
                command(&dir, name).args(arguments),
                dir.join(format!("{name}.log")),
            )
        };
        let mut munge = start(
            "munged",
            &[
                "--foreground",
                // The directories above may be private to this account.
                "--force",
                &file("key-file", "munge.key"),
                &file("socket", "munge"),
                &file("pid-file", "munged.pid"),
                &file("seed-file", "munge.seed"),
            ],
        )?;
        process::wait_for("munged", || {
            (munge.check_alive()).map(|()| dir.join("munge").exists().then_some(()))
        })?;
        let mut daemons = vec![
            start("slurmctld", &["-D", "-c"])?,
            start("slurmd", &["-D", "-c", "-N", "node1"])?,
            munge,
        ];
        process::wait_for("Slurm's node", || {
            daemons.iter_mut().try_for_each(Daemon::check_alive)?;
            let state = stdout_of(command(&dir, "sinfo").args(["-h", "-o", "%T"]));
            Ok(state
                .is_ok_and(|state| state.trim() == "idle")
                .then_some(()))
        })?;
        Ok(Self {
            dir,
            script,
            program: program.into(),
            _daemons: daemons,
        })
    }

    fn sbatch(&self, output: &Path) -> Command {
        let mut sbatch = command(&self.dir, "sbatch");
        sbatch.arg("-o").arg(output).arg(&self.script);
        sbatch
    }
}

impl Queue for Slurm {
    fn submit(&self) -> Command {
        self.sbatch("/dev/null".as_ref())
    }

    fn stamp_of_batch_job(&self) -> Result<String> {
        let output = self.dir.join("stamp");
        fs::write(&output, "")?;
        stdout_of(self.sbatch(&output).arg("stamp"))?;
        process::wait_for("a job's output", || {
            Ok(Some(fs::read_to_string(&output)?).filter(|text| text.ends_with('\n')))
        })
    }

    fn stamp_of_foreground_job(&self) -> Result<String> {
        stdout_of(command(&self.dir, "srun").args([&self.program, "stamp"]))
    }

    fn is_empty(&self) -> Result<bool> {
        Ok(stdout_of(command(&self.dir, "squeue").args(["-h", "-o", "%A"]))?.is_empty())
    }

    fn completed(&self) -> Result<usize> {
        let records = fs::read_to_string(self.dir.join("ended"))?;
        Ok(records.matches("JobState=COMPLETED").count())
    }
}

fn command(dir: &Path, name: &str) -> Command {
    let path = env::var("PATH").unwrap_or_default();
    let mut command = Command::new(name);
    // Inside an allocation, its variables would point at the real cluster.
    command.env_clear().env("PATH", format!("{path}:/usr/sbin"));
    command.env("SLURM_CONF", dir.join("slurm.conf"));
    command.current_dir(dir);
    command
}

/// Schedules at once, and has no accounting, task binding or MPI plugin.
fn configuration(dir: &Path, cpus: usize) -> Result<String> {
    let answer = |name: &str, flag| -> Result<String> {
        Ok(stdout_of(Command::new(name).arg(flag))?.trim().to_owned())
    };
    let (host, user) = (answer("hostname", "-s")?, answer("id", "-un")?);
    // The daemons listen at whatever address the host's name has.
    let address = (host.as_str(), 0)
        .to_socket_addrs()?
        .find(|it| it.is_ipv4());
    let address = (address.map(|it| it.ip()).filter(|ip| ip.is_loopback())).ok_or_else(|| {
        format!("Slurm would listen beyond loopback; give {host} a 127.x address in /etc/hosts")
    })?;
    let free_port = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
    let (first, second) = (free_port()?, free_port()?);
    let (controller, node) = (first.local_addr()?.port(), second.local_addr()?.port());
    let dir = dir.display();
    Ok(format!(
        "ClusterName=bench
SlurmUser={user}
SlurmdUser={user}
SlurmctldHost={host}({address})
SlurmctldPort={controller}
SlurmdPort={node}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={dir}/munge
StateSaveLocation={dir}/state
SlurmdSpoolDir={dir}/spool
SlurmctldPidFile={dir}/slurmctld.pid
SlurmdPidFile={dir}/slurmd.pid
SlurmctldDebug=error
SlurmdDebug=error
JobCompType=jobcomp/filetxt
JobCompLoc={dir}/ended
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/pgid
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,default_queue_depth=1000
SlurmdParameters=config_overrides
NodeName=node1 NodeHostname={host} NodeAddr={address} CPUs={cpus}
PartitionName=all Nodes=node1 Default=YES
"
    ))
}
