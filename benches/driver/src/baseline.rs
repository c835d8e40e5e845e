//! The example programs, under this binary and under the one that `BASELINE` names.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use crate::Result;
use crate::contenders::{Machine, SCRATCH, stdout_of};
use crate::report::Summary;

pub const SECTION: &str = "baseline";
const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// An example, its nodes and its arguments. Each has two ranks.
const RUNS: [(&str, &str, &str); 6] = [
    ("heat", "1", "256 30000"),
    ("heat", "1", "32 400000"),
    ("heat", "2", "256 10000"),
    ("sample_sort", "1", "30000000"),
    ("summa", "1", "2400"),
    ("task_farm", "1", "4000000"),
];

pub fn compare(machine: &Machine, rounds: usize) -> Result<()> {
    let Some(baseline) = env::var_os("BASELINE").map(PathBuf::from) else {
        println!("\nSkipped the examples: set BASELINE to another build of gangway [{SECTION}]");
        return Ok(());
    };
    let modules = build(machine)?;
    println!(
        "\nThe examples, from start to exit; the ratio is the median of the rounds' [{SECTION}]\n"
    );
    println!(
        "| {:24} | Nodes | {:>15} | {:>15} | Ratio |",
        "", "Gangway", "Baseline"
    );
    println!("|{0:-<26}|------:|{0:-<16}:|{0:-<16}:|------:|", "");
    let cores = machine.cores.map(|core| core.to_string()).join(",");
    for (name, nodes, arguments) in RUNS {
        let time = |binary: &Path| {
            let mut command = Command::new("taskset");
            command
                .args(["-c", &cores])
                .arg(binary)
                .current_dir(SCRATCH);
            command.args(["run", "--local", "-t", "10", "-n", "2", "-N", nodes]);
            command.arg(modules.join(format!("{name}.wasm")));
            let started = Instant::now();
            stdout_of(command.args(arguments.split(' '))).map(|_| started.elapsed().as_secs_f64())
        };
        let mut sides = [&*machine.gangway, &baseline].map(|binary| (binary, Vec::new()));
        // The first round fills the cache of compiled modules.
        for round in 0..=rounds {
            for turn in 0..2 {
                let (binary, timings) = &mut sides[(round + turn) % 2];
                timings.extend(Some(time(binary)?).filter(|_| round > 0));
            }
        }
        let [(_, ours), (_, theirs)] = sides;
        let ratios: Vec<_> = ours.iter().zip(&theirs).map(|(a, b)| a / b).collect();
        let [ours, theirs, ratio] = [ours, theirs, ratios].map(|all| Summary::of(&all));
        let (title, ratio) = (format!("{name} {arguments}"), ratio.median);
        println!("| {title:24} | {nodes:>5} | {ours:>15} | {theirs:>15} | {ratio:5.3} |");
    }
    Ok(())
}

/// Gives the folder of the modules.
fn build(machine: &Machine) -> Result<PathBuf> {
    let target = Path::new(SCRATCH).join("examples");
    let words = "build --locked --release --target wasm32-wasip1 --package gangway-sdk --examples";
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(words.split(' ')).current_dir(ROOT);
    stdout_of(cargo.arg("--target-dir").arg(&target))?;
    let modules = target.join("wasm32-wasip1/release/examples");
    let (source, module) = (
        Path::new(ROOT).join("examples/heat.c"),
        modules.join("heat.wasm"),
    );
    let words = ["cc", "-O3", "-o"].map(OsStr::new);
    stdout_of(
        Command::new(&machine.gangway)
            .args(words)
            .arg(module)
            .arg(source),
    )?;
    Ok(modules)
}
