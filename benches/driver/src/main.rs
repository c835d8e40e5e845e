//! `make bench`: measures Gangway and its peers in turn, on the same two cores.
//!
//! The arguments name sections; with none, all run. `GANGWAY` names the binary, and `ROUNDS` how
//! often each side runs.
//!
//! - `sections`: what is measured, and against whom.
//! - `contenders`: how each side builds and starts `messages.c`.
//! - `measure`: runs the sides in alternating rounds.
//! - `compute`: the heat stencil, and the programs that `PROGRAMS` lists, against native builds.
//! - `baseline`: the examples, against the build of Gangway that `BASELINE` names.
//! - `hpl`: Gangway's HPL against DGEMM, and against the `xhpl` that `XHPL` names.
//! - `jobs`: starts and throughput against Slurm and HyperQueue, and how costs grow.
//! - `report`: medians, spread and ratios.

mod baseline;
mod compute;
mod contenders;
mod hpl;
mod jobs;
mod measure;
mod report;
mod sections;

use std::env;
use std::process::ExitCode;

use contenders::Machine;
use sections::Section;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Measures for so many rounds, and prints a table.
type Compare = fn(&Machine, usize) -> Result<()>;

const DEFAULT_ROUNDS: usize = 5;
/// Those that do not run `messages.c`, each with its name.
const OTHER_SECTIONS: &[(&str, Compare)] = &[
    (compute::SECTION, compute::compare),
    (baseline::SECTION, baseline::compare),
    (hpl::SECTION, hpl::compare),
    ("start", jobs::starts),
    ("jobs", jobs::separate_jobs),
    ("array", jobs::array),
    ("growth", jobs::growth),
];

fn main() -> ExitCode {
    match compare() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("bench: {error}");
            ExitCode::FAILURE
        }
    }
}

fn compare() -> Result<()> {
    // Cargo adds --bench.
    let wanted: Vec<String> = env::args()
        .skip(1)
        .filter(|name| name != "--bench")
        .collect();
    let sections = choose(sections::all(), &wanted)?;
    let rounds = match env::var("ROUNDS") {
        Ok(text) => text
            .parse()
            .ok()
            .filter(|&rounds| rounds > 0)
            .ok_or("ROUNDS must be 1 or more")?,
        Err(_) => DEFAULT_ROUNDS,
    };
    let machine = Machine::inspect()?;
    println!("{machine}; {rounds} rounds.");
    println!(
        "Each figure is a median, ± half the range of the rounds. The ratio is Gangway's time"
    );
    println!("over the fastest peer's, so below 1 Gangway is faster.");
    for section in sections {
        println!("\n{} [{}]", section.title, section.name);
        report::print(
            &section.rows,
            &measure::in_turn(&machine, &section, rounds)?,
        );
    }
    for (name, compare) in OTHER_SECTIONS {
        if wanted.is_empty() || wanted.iter().any(|it| it == name) {
            compare(&machine, rounds)?;
        }
    }
    Ok(())
}

fn choose(mut sections: Vec<Section>, wanted: &[String]) -> Result<Vec<Section>> {
    let mut names: Vec<&str> = sections.iter().map(|section| section.name).collect();
    names.dedup();
    names.extend(OTHER_SECTIONS.iter().map(|(name, _)| name));
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        return Err(format!(
            "there is no section {unknown}; choose from {}",
            names.join(", ")
        )
        .into());
    }
    sections.retain(|section| wanted.is_empty() || wanted.iter().any(|name| name == section.name));
    Ok(sections)
}
