//! Programs that mostly compute: as modules, and built by `gcc -O3 -march=native` for Open MPI.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use serde_json::Value;

use crate::Result;
use crate::contenders::{Machine, SCRATCH, stdout_of};
use crate::report::Summary;

pub const SECTION: &str = "compute";
const STENCIL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/heat.c");
/// The plate stays in the cache, where the width of a vector counts for most.
const STENCIL_ARGUMENTS: [&str; 2] = ["256", "80000"];
/// Huge pages, and a heap that never shrinks. A rank's memory has both.
const PEER_MALLOC: &str = "GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.mmap_max=0:\
                           glibc.malloc.trim_threshold=0x100000000";
/// gcc fuses a multiplication with an addition, so the last digits of an answer may differ.
const TOLERANCE: f64 = 1e-9;
/// Reached only by a run that has hung.
const PATIENCE: &str = "600s";

#[derive(Clone, Copy)]
enum Side {
    Gangway,
    Native,
}

#[derive(Clone)]
struct Program {
    name: String,
    module: PathBuf,
    native: PathBuf,
    ranks: usize,
    arguments: Vec<String>,
    /// The lines of output that contain this are the answer.
    answer: String,
}

pub fn compare(machine: &Machine, rounds: usize) -> Result<()> {
    let others = env::var_os("PROGRAMS").map(|list| listed(list.as_ref()));
    let others = (others.transpose()).map_err(|error| format!("PROGRAMS: {error}"))?;
    let stencil = build_stencil(machine)?;
    println!(
        "\nComputing, less the time to start and end; the peer is gcc with Open MPI [{SECTION}]\n"
    );
    println!(
        "| {:18} | Ranks | {:>15} | {:>15} | Ratio |",
        "", "Gangway", "Native"
    );
    println!("|{0:-<20}|------:|{0:-<16}:|{0:-<16}:|------:|", "");
    let mut ratios = Vec::new();
    for program in [&stencil].into_iter().chain(others.iter().flatten()) {
        let idle = Program {
            ranks: program.ranks,
            arguments: vec!["2".into(), "0".into()],
            ..stencil.clone()
        };
        let [ours, peer] = in_turn(machine, program, &idle, rounds)?;
        let Program { name, ranks, .. } = program;
        let ratio = ours.median / peer.median;
        println!("| {name:18} | {ranks:5} | {ours:>15} | {peer:>15} | {ratio:5.2} |");
        ratios.push(ratio);
    }
    if others.is_none() {
        println!("\nSkipped other programs: set PROGRAMS to a list of built ones.");
        return Ok(());
    }
    let mean = (ratios.iter().product::<f64>()).powf(1.0 / ratios.len() as f64);
    println!("\nThe geometric mean of the ratios is {mean:.2}.");
    Ok(())
}

fn build_stencil(machine: &Machine) -> Result<Program> {
    let [module, native] = ["heat.wasm", "heat"].map(|name| Path::new(SCRATCH).join(name));
    for (compiler, first, output) in [
        (&*machine.gangway, "cc", &module),
        ("mpicc.openmpi".as_ref(), "-march=native", &native),
    ] {
        let arguments = [first, "-O3", STENCIL, "-lm", "-o"];
        stdout_of(Command::new(compiler).args(arguments).arg(output))?;
    }
    Ok(Program {
        name: "Heat stencil".into(),
        module,
        native,
        ranks: 2,
        arguments: STENCIL_ARGUMENTS.map(String::from).into(),
        answer: "checksum".into(),
    })
}

/// Reads a JSON array of programs, whose paths start from the list's own folder.
fn listed(list: &Path) -> Result<Vec<Program>> {
    let entries: Vec<Value> = serde_json::from_str(&fs::read_to_string(list)?)?;
    let program = |entry: &Value| {
        let text =
            |key: &str| (entry[key].as_str()).ok_or(format!("{entry} has no text for {key}"));
        let path = |key| {
            let path = list.parent().unwrap_or(list).join(text(key)?);
            fs::canonicalize(&path).map_err(|error| format!("{}: {error}", path.display()))
        };
        let ranks = entry["ranks"].as_u64().filter(|it| matches!(it, 1 | 2));
        Ok(Program {
            name: text("name")?.into(),
            module: path("module")?,
            native: path("native")?,
            ranks: ranks.ok_or(format!("{entry} must have 1 or 2 for ranks"))? as usize,
            arguments: (text("arguments")?.split_whitespace().map(String::from)).collect(),
            answer: text("answer")?.into(),
        })
    };
    entries.iter().map(program).collect()
}

/// Each side's seconds beyond those of `idle`, since `mpirun` is much the slower to start.
fn in_turn(
    machine: &Machine,
    program: &Program,
    idle: &Program,
    rounds: usize,
) -> Result<[Summary; 2]> {
    // Fills the cache of compiled modules.
    idle.run(machine, Side::Gangway)?;
    let (_, expected) = program.run(machine, Side::Gangway)?;
    let mut sides = [Side::Native, Side::Gangway].map(|side| (side, Vec::new()));
    for round in 0..rounds {
        for turn in 0..2 {
            let (side, timings) = &mut sides[(round + turn) % 2];
            let (launch, _) = idle.run(machine, *side)?;
            let (seconds, answer) = program.run(machine, *side)?;
            if !agree(&answer, &expected) {
                let name = &program.name;
                return Err(format!("{name} gave two answers:\n{expected}\n{answer}").into());
            }
            timings.push(seconds - launch);
        }
    }
    let [peer, ours] = sides.map(|(_, timings)| Summary::of(&timings));
    Ok([ours, peer])
}

impl Program {
    /// The seconds that it took, and its answer.
    fn run(&self, machine: &Machine, side: Side) -> Result<(f64, String)> {
        let mut command = self.command(machine, side);
        let started = Instant::now();
        let output = stdout_of(&mut command)?;
        let seconds = started.elapsed().as_secs_f64();
        let lines = output.lines().filter(|line| line.contains(&self.answer));
        let answer: Vec<_> = lines.collect();
        if answer.is_empty() {
            return Err(format!("{command:?} printed no line with {:?}", self.answer).into());
        }
        Ok((seconds, answer.join("\n")))
    }

    fn command(&self, machine: &Machine, side: Side) -> Command {
        let cores = machine.cores.map(|core| core.to_string());
        let cores = &cores[..self.ranks];
        let mut command = Command::new("timeout");
        command
            .args(["--foreground", PATIENCE, "taskset", "-c", &cores.join(",")])
            .current_dir(SCRATCH);
        match side {
            Side::Gangway => {
                command.arg(&machine.gangway);
                command.args(["run", "--local", "-n", &self.ranks.to_string()]);
                command.arg(&self.module).args(&self.arguments);
            }
            Side::Native => {
                command.args(["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe"]);
                command.args("--bind-to none --mca pml ob1 --mca btl self,vader".split(' '));
                for (rank, core) in cores.iter().enumerate() {
                    command.args((rank > 0).then_some(":"));
                    command.args(["-n", "1", "env", PEER_MALLOC, "taskset", "-c", core]);
                    command.arg(&self.native).args(&self.arguments);
                }
            }
        }
        command
    }
}

/// Word for word, but for the last digits of numbers with a decimal point.
fn agree(first: &str, second: &str) -> bool {
    let [first, second] = [first, second].map(|text| text.split_whitespace().collect::<Vec<_>>());
    let real = |word: &str| word.parse::<f64>().ok().filter(|_| word.contains('.'));
    let same = |(a, b): (&&str, &&str)| match (real(a), real(b)) {
        (Some(a), Some(b)) => (a - b).abs() <= TOLERANCE * b.abs(),
        _ => a == b,
    };
    first.len() == second.len() && first.iter().zip(&second).all(same)
}
