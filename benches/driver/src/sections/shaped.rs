//! Two network namespaces, joined by a cable of 1 Gbit/s and MTU 1500, with a Gangway cluster across them.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::Result;
use crate::contenders::{Machine, SCRATCH, stdout_of};

/// In a range that is set aside for documentation.
pub const ADDRESSES: [&str; 2] = ["192.0.2.1", "192.0.2.2"];
/// Stands in for ssh, in the benchmarks' directory.
pub const REMOTE_SHELL: &str = "to-far-end";
/// The bucket holds one batch of packets, and the queue 5 ms.
const SHAPER: &str = "tc qdisc add dev eth0 root tbf rate 1gbit burst 72k latency 5ms";
const PATIENCE: Duration = Duration::from_secs(30);

/// Dropping it ends its processes, and with them the namespaces.
pub struct Shaped(Vec<Child>);

impl Drop for Shaped {
    fn drop(&mut self) {
        for child in self.0.iter_mut().rev() {
            let _ = child.kill();
            let _ = child.wait();
        }
        let _ = fs::remove_dir_all(state_dir());
    }
}

impl Shaped {
    /// Also gives the machine as seen from the near end.
    pub fn build(machine: &Machine) -> Result<(Self, Machine)> {
        let mut shaped = Self(Vec::new());
        let ends = [shaped.namespace("near")?, shaped.namespace("far")?];
        let cable = format!(
            "ip link add eth0 type veth peer name eth0 netns {}",
            ends[1]
        );
        shell(ends[0], &cable)?;
        for (end, address) in ends.into_iter().zip(ADDRESSES) {
            let links = "ip link set lo up; ip link set eth0 mtu 1500 up";
            shell(
                end,
                &format!("ip address add {address}/24 dev eth0; {links}; {SHAPER}"),
            )?;
        }
        let remote_shell = Path::new(SCRATCH).join(REMOTE_SHELL);
        let far = entry(ends[1]).join(" ");
        fs::write(
            &remote_shell,
            format!("#!/bin/sh\nshift\nexec {far} sh -c \"$*\"\n"),
        )?;
        fs::set_permissions(remote_shell, fs::Permissions::from_mode(0o755))?;

        let mut near = machine.clone();
        near.cluster = Some(shaped.cluster(machine, ends)?);
        near.entry = entry(ends[0]);
        Ok((shaped, near))
    }

    fn namespace(&mut self, name: &str) -> Result<u32> {
        let mut unshare = Command::new("unshare");
        let hold = format!("hostname {name}; echo in; exec cat");
        unshare.args(["--net", "--uts", "sh", "-ec", &hold]);
        let mut holder = unshare
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let (id, output) = (holder.id(), holder.stdout.take());
        self.0.push(holder);
        // Until it says so, it may still be in the namespaces of the host.
        match output.and_then(|output| BufReader::new(output).lines().next()) {
            Some(Ok(line)) if line == "in" => Ok(id),
            _ => Err("making network namespaces needs root".into()),
        }
    }

    /// Gives the admin's file.
    fn cluster(&mut self, machine: &Machine, ends: [u32; 2]) -> Result<String> {
        let dir = state_dir();
        let _ = fs::remove_dir_all(&dir);
        let admin = format!("{dir}/controller/admin.toml");
        let cores = machine.cores.map(|core| core.to_string());
        let gangway = |end, cores: &str, args: &[&str]| {
            let mut command = inside(end);
            command.args(["taskset", "-c", cores]).arg(&machine.gangway);
            command.args(args).env("GANGWAY_CLUSTER", &admin);
            command
        };
        let ask = |args: &[&str]| stdout_of(&mut gangway(ends[0], &cores.join(","), args));
        let mut start = |mut daemon: Command| -> Result<()> {
            self.0.push(daemon.stderr(Stdio::null()).spawn()?);
            Ok(())
        };
        let (state, listen) = (
            format!("{dir}/controller"),
            format!("{}:7420", ADDRESSES[0]),
        );
        let controller = ["controller", "--dir", &state, "--listen", &listen];
        start(gangway(ends[0], &cores.join(","), &controller))?;
        let token = patiently(|| ask(&["invite", "node", "--count=2"]))?;
        for ((end, core), name) in ends.into_iter().zip(&cores).zip(["near", "far"]) {
            let own = format!("{dir}/{name}");
            start(gangway(
                end,
                core,
                &["node", "--dir", &own, "--join", token.trim()],
            ))?;
        }
        patiently(|| match ask(&["nodes"])?.matches("IDLE").count() {
            2 => Ok(()),
            _ => Err("the nodes did not join".into()),
        })?;
        Ok(admin)
    }
}

fn state_dir() -> String {
    format!("{SCRATCH}/shaped")
}

fn patiently<T>(attempt: impl Fn() -> Result<T>) -> Result<T> {
    let began = Instant::now();
    loop {
        match attempt() {
            Err(_) if began.elapsed() < PATIENCE => std::thread::sleep(Duration::from_millis(50)),
            settled => return settled,
        }
    }
}

/// The words that run a command in the namespaces of the process `end`.
fn entry(end: u32) -> Vec<String> {
    let words = ["nsenter", &format!("--target={end}"), "--net", "--uts"];
    words.map(str::to_owned).into()
}

fn inside(end: u32) -> Command {
    let mut command = Command::new("env");
    command.args(entry(end));
    command
}

fn shell(end: u32, script: &str) -> Result<String> {
    let script = format!("PATH=$PATH:/usr/sbin:/sbin; {script}");
    stdout_of(inside(end).args(["sh", "-ec", &script]))
}
