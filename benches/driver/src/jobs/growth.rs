//! How Gangway's costs grow with ranks, nodes and finished jobs.

use std::fmt::Display;
use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use super::Queue;
use super::cluster::{self, Cluster};
use super::process::{self, Daemon};
use crate::Result;
use crate::contenders::{Machine, stdout_of};
use crate::report::Summary;

const RANKS: usize = 1000;
const NODES: usize = 200;
const GANG: usize = 64;
const FINISHED: usize = 1_000_000;
/// Long enough for a daemon's spare threads to end, and again to count what the others do.
const IDLE: Duration = Duration::from_secs(12);
/// Commands that are timed in each round.
const COMMANDS: usize = 10;

/// Copies the record of job 1 until there are so many. Running them all would take minutes.
const MULTIPLY: &str = "
import sqlite3, sys
with sqlite3.connect(sys.argv[1]) as db:
    db.execute('''
        WITH RECURSIVE copies(n) AS (SELECT count(*) FROM jobs UNION ALL SELECT n + 1 FROM copies WHERE n + 1 < ?)
        INSERT INTO jobs (owner, nonce, spec, tweaks, submitted_at, state, ended_at)
        SELECT owner, hex(randomblob(19)), spec, tweaks, submitted_at, state, ended_at
        FROM copies, jobs WHERE id = 1''', [int(sys.argv[2])])
db.close()
";

pub fn growth(machine: &Machine, rounds: usize) -> Result<()> {
    process::keep_to_two_cores(machine)?;
    println!("\nHow costs grow [growth]\n");
    println!(
        "| {:52} | {:>15} |\n|{:-<54}|{:-<16}:|",
        "", "Gangway", "", ""
    );
    let gang = cluster::module(machine, "gang")?;
    many_ranks(machine, &gang, rounds)?;
    many_nodes(machine, &gang, rounds)?;
    many_jobs(machine, rounds)
}

fn row(name: impl Display, figure: impl Display) {
    println!("| {:52} | {figure:>15} |", name.to_string());
}

fn timed(cluster: &Cluster, times: usize, arguments: &[&str]) -> Result<Summary> {
    let once = |_| {
        let seconds = process::seconds(|| cluster.ask(arguments))?;
        cluster.drain().map(|()| seconds)
    };
    Ok(Summary::of(
        &(0..times).map(once).collect::<Result<Vec<_>>>()?,
    ))
}

fn many_ranks(machine: &Machine, gang: &str, rounds: usize) -> Result<()> {
    let (cluster, ranks) = (Cluster::up(machine, RANKS)?, RANKS.to_string());
    let job = cluster.ask(&["submit", "--wait", "-n", &ranks, gang])?;
    let peak = cluster.json(&["status", &job])?["peak_memory_bytes"].as_f64();
    let each = peak.ok_or("the job has no peak memory")? / RANKS as f64;
    row(
        format!("{RANKS} ranks: memory for each, with the guest's own"),
        format!("{:.0} KiB", each / 1024.0),
    );
    let run = timed(&cluster, rounds, &["run", "-n", &ranks, gang])?;
    row(format!("{RANKS} ranks: run"), run);
    Ok(())
}

fn many_nodes(machine: &Machine, gang: &str, rounds: usize) -> Result<()> {
    let cluster = Cluster::start(machine, process::empty_dir("cluster")?, &["controller"])?;
    let token = cluster.ask(&["invite", "node", "--count", &NODES.to_string()])?;
    let start = |index| {
        let name = format!("node{index}");
        let mut node = cluster.command(&["node", "--cpus", "1", "--no-pin", "--join", &token]);
        node.args(["--name", &name, "--dir", &name]);
        Daemon::start(&mut node, cluster.dir.join(format!("{name}.log")))
    };
    let began = Instant::now();
    let mut nodes = (1..=NODES).map(start).collect::<Result<Vec<_>>>()?;
    process::wait_for("the nodes to join", || {
        nodes.iter_mut().try_for_each(Daemon::check_alive)?;
        let listed = cluster.json(&["nodes"])?;
        Ok((listed.as_array().map(Vec::len) == Some(NODES)).then_some(()))
    })?;
    let joined = format!("{:.2} s", began.elapsed().as_secs_f64());
    row(format!("{NODES} nodes: all start and join"), joined);

    let cpu_times = || -> Result<[f64; 2]> {
        std::thread::sleep(IDLE);
        let of_nodes: f64 = nodes.iter().map(Daemon::cpu_time).sum::<Result<_>>()?;
        Ok([of_nodes / NODES as f64, cluster.daemon.cpu_time()?])
    };
    let (before, after) = (cpu_times()?, cpu_times()?);
    for (index, who) in ["each idle node", "their controller"].iter().enumerate() {
        let share = 100.0 * (after[index] - before[index]) / IDLE.as_secs_f64();
        let name = format!("{NODES} nodes: share of a core for {who}");
        row(name, format!("{share:.3}%"));
    }

    let size = GANG.to_string();
    let run = ["run", "-N", &size, "-n", &size, gang];
    let name = |which| format!("{NODES} nodes: {which} run across {GANG}");
    let first = process::seconds(|| cluster.ask(&run))?;
    row(name("the first"), format!("{first:.2} s"));
    row(name("a later"), timed(&cluster, rounds, &run)?);
    Ok(())
}

fn many_jobs(machine: &Machine, rounds: usize) -> Result<()> {
    let commands = |cluster: &Cluster, finished: &str| -> Result<()> {
        for (name, arguments) in [
            ("submit", &["submit", &cluster.program][..]),
            ("queue", &["queue"]),
            ("history --last 10", &["history", "--last", "10"]),
        ] {
            let times = timed(cluster, rounds * COMMANDS, arguments)?;
            row(format!("{finished} finished jobs: {name}"), times);
        }
        Ok(())
    };
    let cluster = Cluster::up(machine, 2)?;
    cluster.ask(&["submit", "--wait", &cluster.program])?;
    commands(&cluster, "A few")?;
    let dir = cluster.dir.clone();
    drop(cluster);

    let mut python = Command::new("python3");
    python.args(["-c", MULTIPLY]).arg(dir.join("state/jobs.db"));
    stdout_of(python.arg(FINISHED.to_string()))?;
    let cluster = Cluster::start(machine, dir.clone(), &["up", "--cpus", "2"])?;
    let name = format!("{FINISHED} finished jobs");
    row(
        format!("{name}: restart"),
        format!("{:.2} s", cluster.took_to_start),
    );
    commands(&cluster, &FINISHED.to_string())?;
    // This one matches nothing, so it goes through every record.
    let mut search = cluster.command(&["history", "--user", "nobody"]);
    let mut search = Daemon::start(&mut search, dir.join("search.log"))?;
    let mut slowest: f64 = 0.0;
    while search.check_alive().is_ok() {
        slowest = slowest.max(process::seconds(|| stdout_of(&mut cluster.submit()))?);
    }
    search.check_succeeded()?;
    let slowest = format!("{:.1} ms", slowest * 1e3);
    row(format!("{name}: slowest submit during a search"), slowest);
    drop(cluster);
    Ok(fs::remove_dir_all(dir)?)
}
