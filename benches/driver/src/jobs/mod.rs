//! How quickly jobs start and how many go through, beside Slurm and HyperQueue.
//!
//! - `cluster`, `slurm`: each side's daemons and commands.
//! - `growth`: Gangway alone, with many ranks, nodes and finished jobs.
//! - `process`: starts, times and stops processes.

mod cluster;
mod growth;
mod process;
mod slurm;

use std::process::Command;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use self::cluster::Cluster;
pub use self::growth::growth;
use self::slurm::Slurm;
use crate::Result;
use crate::contenders::{Machine, stdout_of};
use crate::report::Summary;

const JOBS: usize = 1000;
const TASKS: usize = 10_000;
/// How many jobs a node runs at once: one for each core, and enough to hide any side's waiting.
const SLOTS: [usize; 2] = [2, 64];
/// A round of these takes a peer tens of seconds.
const MAX_SLOW_ROUNDS: usize = 3;
/// Starts that are timed in each round.
const STARTS: usize = 3;

/// A batch system that is running.
trait Queue: Sync {
    /// The command that queues one job that does nothing.
    fn submit(&self) -> Command;
    /// Runs a job, and gives what it printed: the time of its start.
    fn stamp_of_batch_job(&self) -> Result<String>;
    fn stamp_of_foreground_job(&self) -> Result<String>;
    fn is_empty(&self) -> Result<bool>;
    /// How many jobs are recorded as having ended well.
    fn completed(&self) -> Result<usize>;

    fn drain(&self) -> Result<()> {
        process::wait_for("the queue to empty", || Ok(self.is_empty()?.then_some(())))
    }
}

/// Readies this process, and gives the peers' job. It is linked statically, which starts sooner.
fn prepare(machine: &Machine) -> Result<String> {
    process::keep_to_two_cores(machine)?;
    process::build(&["cc".as_ref(), "-static".as_ref()], "jobs.c", "jobs")
}

pub fn starts(machine: &Machine, rounds: usize) -> Result<()> {
    let native = &prepare(machine)?;
    println!("\nFrom the command to the job's first line, on an idle cluster [start]");
    let (gangway, slurm) = (Cluster::up(machine, 2)?, Slurm::start(2, native)?);
    let sides: [&dyn Queue; 2] = [&gangway, &slurm];
    heading("Slurm", "Time over the peer's");
    for (name, is_batch) in [("submit, sbatch", true), ("run, srun", false)] {
        let mut times = [Vec::new(), Vec::new()];
        for turn in 0..=rounds * STARTS {
            for (side, times) in sides.iter().zip(&mut times) {
                // Uneven, so as not to fall in step with a scheduler's timer.
                std::thread::sleep(Duration::from_millis(turn as u64 * 137 % 500));
                let began = SystemTime::now().duration_since(UNIX_EPOCH)?;
                let stamp = match is_batch {
                    true => side.stamp_of_batch_job()?,
                    false => side.stamp_of_foreground_job()?,
                };
                times.push(stamp.trim().parse::<f64>()? - began.as_secs_f64());
                side.drain()?;
            }
        }
        // The first fills the caches.
        let [ours, theirs] = times.map(|times| Summary::of(&times[1..]));
        let ratio = ours.median / theirs.median;
        println!("| {name:18} | {ours:>15} | {theirs:>15} | {ratio:20.3} |");
    }
    Ok(())
}

pub fn separate_jobs(machine: &Machine, rounds: usize) -> Result<()> {
    let (native, rounds) = (&prepare(machine)?, rounds.min(MAX_SLOW_ROUNDS));
    println!("\n{JOBS} jobs, each from a command of its own; {rounds} rounds [jobs]");
    heading("Slurm", "Rate over the peer's");
    // With a slot for each core, one round would take Slurm minutes.
    let slots = SLOTS[1];
    rates(slots, JOBS, rounds, || {
        let ours = one_by_one(&Cluster::up(machine, slots)?)?;
        Ok([ours, one_by_one(&Slurm::start(slots, native)?)?])
    })
}

/// The seconds until all have ended, with a submitter for each core.
fn one_by_one(side: &dyn Queue) -> Result<f64> {
    stdout_of(&mut side.submit())?;
    side.drain()?;
    let submit_half = || {
        let submitted = (0..JOBS / 2).try_for_each(|_| stdout_of(&mut side.submit()).map(drop));
        submitted.map_err(|error| error.to_string())
    };
    let seconds = process::seconds(|| {
        std::thread::scope(|scope| {
            let other = scope.spawn(submit_half);
            submit_half().and(other.join().unwrap_or(Err("a submitter panicked".into())))
        })?;
        side.drain()
    })?;
    check_count(side.completed()?, JOBS + 1).map(|()| seconds)
}

pub fn array(machine: &Machine, rounds: usize) -> Result<()> {
    let (native, rounds) = (&prepare(machine)?, rounds.min(MAX_SLOW_ROUNDS));
    println!("\nAn array of {TASKS} tasks; {rounds} rounds [array]");
    heading("HyperQueue", "Rate over the peer's");
    SLOTS.into_iter().try_for_each(|slots| {
        rates(slots, TASKS, rounds, || {
            let cluster = Cluster::up(machine, slots)?;
            cluster.array(1)?;
            Ok([cluster.array(TASKS)?, hyperqueue(native, slots)?])
        })
    })
}

fn hyperqueue(native: &str, slots: usize) -> Result<f64> {
    let mut python = Command::new("python3");
    python
        .env("PYTHONPATH", concat!(env!("CARGO_TARGET_TMPDIR"), "/peers"))
        .arg(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../hyperqueue_array.py"
        ))
        .arg(process::empty_dir("hyperqueue")?)
        .args([&TASKS.to_string(), &slots.to_string(), native]);
    // The server describes itself first.
    let printed = stdout_of(&mut python)?;
    Ok(printed.lines().last().unwrap_or_default().parse()?)
}

fn check_count(completed: usize, expected: usize) -> Result<()> {
    match completed == expected {
        true => Ok(()),
        false => Err(format!("{completed} jobs are recorded as completed, not {expected}").into()),
    }
}

fn heading(peer: &str, ratio: &str) {
    println!(
        "\n| {:18} | {:>15} | {peer:>15} | {ratio:20} |",
        "", "Gangway"
    );
    println!("|{:-<20}|{:-<16}:|{:-<16}:|{:-<21}:|", "", "", "", "");
}

/// Prints a row. Each `round` gives the seconds that Gangway and its peer took for `count` jobs.
fn rates(
    slots: usize,
    count: usize,
    rounds: usize,
    round: impl Fn() -> Result<[f64; 2]>,
) -> Result<()> {
    let times = (0..rounds).map(|_| round()).collect::<Result<Vec<_>>>()?;
    let [ours, theirs] = [0, 1].map(|side| {
        let rates: Vec<_> = times.iter().map(|pair| count as f64 / pair[side]).collect();
        Summary::of(&rates)
    });
    let show = |rate: &Summary| {
        let spread = 100.0 * rate.half_range / rate.median;
        format!("{:.0}/s ±{spread:>3.0}%", rate.median)
    };
    let (name, ratio) = (format!("{slots} at a time"), ours.median / theirs.median);
    let (ours, theirs) = (show(&ours), show(&theirs));
    println!("| {name:18} | {ours:>15} | {theirs:>15} | {ratio:20.1} |");
    Ok(())
}
