//! HPL on two cores: Gangway on one node and on two, against DGEMM and a reference `xhpl`.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use serde_json::Value;

use crate::Result;
use crate::contenders::{Machine, SCRATCH, stdout_of};
use crate::report::Summary;

pub const SECTION: &str = "hpl";
const SIZE: u32 = 10_000;
/// The reference is credited with the best of these, as NB and DEPTH.
const SETTINGS: [(u32, u32); 4] = [(192, 0), (192, 1), (256, 1), (384, 1)];

struct Run {
    gflops: f64,
    dgemm: f64,
    /// The largest process's peak memory over the matrix's size.
    memory: f64,
    /// The HPL.dat that repeats it.
    input: String,
}

pub fn compare(machine: &Machine, rounds: usize) -> Result<()> {
    let xhpl = env::var_os("XHPL").map(fs::canonicalize).transpose();
    let xhpl = xhpl.map_err(|error| format!("XHPL: {error}"))?;
    let (mut one_node, mut two_nodes) = (Vec::new(), Vec::new());
    let mut reference = SETTINGS.map(|_| Vec::new());
    for _ in 0..rounds {
        two_nodes.push(gangway(machine, "2")?);
        let run = gangway(machine, "1")?;
        for (rates, settings) in reference.iter_mut().zip(SETTINGS) {
            let rate = (xhpl.as_ref()).map(|xhpl| netlib(machine, xhpl, &run.input, settings));
            rates.extend(rate.transpose()?);
        }
        one_node.push(run);
    }

    let summary = |runs: &[Run], figure: fn(&Run) -> f64| {
        Summary::of(&runs.iter().map(figure).collect::<Vec<_>>())
    };
    let ours = summary(&one_node, |run| run.gflops);
    let row = |name: &str, rate: &Summary| {
        let spread = 100.0 * rate.half_range / rate.median;
        let share = rate.median / ours.median;
        println!(
            "| {name:32} | {:6.1} ±{spread:3.0}% | {share:17.2} |",
            rate.median
        );
    };
    println!("\nHPL at N={SIZE} on two ranks; here more is faster [{SECTION}]\n");
    println!("| {:32} |      Gflop/s | Over the first row |", "");
    println!("|{:-<34}|{:-<13}:|{:-<18}:|", "", "", "");
    row("Gangway, one node", &ours);
    row("Gangway, two nodes", &summary(&two_nodes, |run| run.gflops));
    row("DGEMM", &summary(&one_node, |run| run.dgemm));
    for (rates, (block, depth)) in reference.iter().zip(SETTINGS).filter(|_| xhpl.is_some()) {
        row(
            &format!("xhpl, NB={block}, DEPTH={depth}"),
            &Summary::of(rates),
        );
    }
    if xhpl.is_none() {
        println!("\nSkipped the reference: set XHPL to an xhpl built with Open MPI and OpenBLAS.");
    }
    let memory = summary(&one_node, |run| run.memory).median;
    println!("\nOn one node, the runner's peak memory is {memory:.2} times the matrix.");
    Ok(())
}

fn gangway(machine: &Machine, nodes: &str) -> Result<Run> {
    let peak_file = Path::new(SCRATCH).join("peak");
    let [first, second] = machine.cores;
    let report = stdout_of(
        Command::new("time")
            .args(["--format=%M", "--output"])
            .arg(&peak_file)
            .args(["taskset", "-c", &format!("{first},{second}")])
            .arg(&machine.gangway)
            .args([
                "hpl", "--local", "--json", "--blas", "openblas", "-n", "2", "-N", nodes,
            ])
            .args(["--size", &SIZE.to_string()]),
    )?;
    let report: Value = serde_json::from_str(&report)?;
    let figure = |name| {
        report["best"][name]
            .as_f64()
            .ok_or("Gangway reported no result")
    };
    let peak_kib: f64 = fs::read_to_string(peak_file)?.trim().parse()?;
    Ok(Run {
        gflops: figure("gflops")?,
        dgemm: figure("dgemm_gflops")?,
        memory: peak_kib * 1024.0 / (8.0 * f64::from(SIZE).powi(2)),
        input: report["hpl_dat"].as_str().unwrap_or_default().into(),
    })
}

/// Runs Gangway's own input, but for the settings that are being tried.
fn netlib(machine: &Machine, xhpl: &Path, input: &str, (block, depth): (u32, u32)) -> Result<f64> {
    const CROUT: u32 = 1;
    let line = |(number, line): (u32, &str)| match number {
        8 => format!("{block}\n"),
        17 => "4\n".into(),
        21 => format!("{CROUT}\n"),
        25 => format!("{depth}\n"),
        _ => format!("{line}\n"),
    };
    let input: String = (1..).zip(input.lines()).map(line).collect();
    fs::write(Path::new(SCRATCH).join("HPL.dat"), input)?;
    let [first, second] = machine.cores.map(|core| core.to_string());
    let output = stdout_of(
        Command::new("mpirun.openmpi")
            .args([
                "--allow-run-as-root",
                "--oversubscribe",
                "--bind-to",
                "none",
            ])
            .args(["-n", "1", "taskset", "-c", &first])
            .arg(xhpl)
            .args([":", "-n", "1", "taskset", "-c", &second])
            .arg(xhpl)
            .env("OPENBLAS_NUM_THREADS", "1")
            .current_dir(SCRATCH),
    )?;
    let result = output.lines().find(|line| line.starts_with("WR"));
    let rate = result.and_then(|line| line.split_whitespace().nth(6)?.parse().ok());
    Ok(
        (rate.filter(|_| output.contains("PASSED")))
            .ok_or("xhpl reported no result that passed")?,
    )
}
