//! One job, as each rank lives it: take stock, settle on the tests, run them, and report.

use std::time::Instant;

use gangway_blas::device::{self, Cpu};
use gangway_blas::{Blas, Team};
use gangway_mpi::{Builtin, Comm};
use gangway_wire::gang::Stream;
use gangway_wire::gpu::DeviceId;
use gangway_wire::hpl::{HplSpec, Input, Tests};
use gangway_wire::units::Size;

use crate::census::{self, Card, DeviceCard};
use crate::progress::Progress;
use crate::report::{Report, Setting, Test};
use crate::sizing::{Means, SMALLEST_CHOSEN, operations};
use crate::{Engine, Error, Grid, Norms, Result, dgemm, solve, talk};

/// What a rank is given to run with.
pub struct Rank<'a> {
    pub blas: Blas,
    pub threads: u32,
    pub device: Option<DeviceId>,
    pub node: String,
    /// Its share of the host's memory.
    pub memory: Size,
    pub deadline: Option<Instant>,
    /// Rank 0 writes the report to standard output, and notes and progress to standard error.
    pub output: &'a dyn Fn(Stream, &str),
}

/// How the tests came out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Tally {
    pub passed: u64,
    pub failed: u64,
    pub unchecked: u64,
}

/// Runs a job's tests. All of `world` must call this, with a valid `spec`, and all get the same tally.
pub fn run(world: Comm, spec: &HplSpec, rank: Rank<'_>) -> Result<Tally> {
    let mut engine = Engine::new(rank.blas.clone(), rank.threads, rank.device)?;
    let tally = run_on(&mut engine, &world, spec, &rank);
    if tally.is_err() {
        // Other ranks may still be copying to or from its memory.
        std::mem::forget(engine);
    }
    tally
}

impl Engine {
    pub fn new(blas: Blas, threads: u32, device: Option<DeviceId>) -> Result<Self> {
        let team =
            Team::new(threads as usize).map_err(|cause| Error::Threads(cause.to_string()))?;
        let device = match device {
            Some(id) => device::open(id)?,
            None => Box::new(Cpu::new(blas.clone(), team.clone())),
        };
        Ok(Self { blas, team, device })
    }
}

fn run_on(engine: &mut Engine, world: &Comm, spec: &HplSpec, rank: &Rank) -> Result<Tally> {
    let silence = |_: Stream, _: &str| ();
    let output = if world.rank() == 0 {
        rank.output
    } else {
        &silence
    };
    let cards = talk::collect(world, &introduce(engine, world, rank))?;
    let means = census::means(&cards);
    let known = match &spec.tests {
        Tests::Listed(input) => Some((**input).clone()),
        Tests::Chosen { size } => size.map(|size| means.input(size)),
    };
    let need = check_fit(
        &means,
        known.as_ref().unwrap_or(&means.input(SMALLEST_CHOSEN)),
    )?;

    if rank.device.is_some() {
        // It also compiles every kernel, which would otherwise count in the first test's time.
        device::self_test(engine.device.as_mut())?;
    }
    // The measurement must not be what takes the most memory.
    let room = means.device.unwrap_or(means.host).0;
    let room = if known.is_some() {
        need.0.min(room)
    } else {
        room
    };
    let own_flops = dgemm::measure(world, engine.device.as_mut(), room / 2, rank.deadline)?;
    let flops = talk::collect(world, &own_flops)?;
    let input = match known {
        Some(input) => input,
        None => choose(engine, world, &means, &flops, rank.deadline)?,
    };

    let setting = Setting {
        input: &input,
        chosen: matches!(spec.tests, Tests::Chosen { .. }),
        threads: means.threads,
        nodes: census::nodes(&cards, &flops),
        advice: cards.iter().flat_map(|card| card.advice.clone()).collect(),
    };
    let mut report = Report::begin(setting, spec.json, output);
    let (mut grid, mut formed) = (None, None);
    let mut dgemm = 0.0;
    for problem in input.problems() {
        if formed.replace(problem.shape) != Some(problem.shape) {
            grid = Grid::form(world, problem.shape, problem.mapping)?;
            dgemm = match &grid {
                // Ranks that share cores are faster while others idle.
                Some(Grid { all, .. })
                    if all.size() < world.size() && cards.iter().any(|card| card.crowded) =>
                {
                    let own = dgemm::measure(all, engine.device.as_mut(), room / 2, rank.deadline)?;
                    talk::collect(all, &own)?.iter().sum()
                }
                _ => flops.iter().take(problem.shape.ranks() as usize).sum(),
            };
        }
        let Some(grid) = &grid else { continue };
        let mut progress = Progress::new(problem.size, dgemm, rank.deadline, output);
        let solution = solve(engine, grid, &problem, |columns| progress.reach(columns))?;
        let ended = jiff::Timestamp::now();
        let norms = (input.threshold.0 > 0.0)
            .then(|| Norms::measure(&engine.team, grid, &problem, &solution.x))
            .transpose()?;
        report.add(Test {
            problem,
            seconds: solution.seconds,
            ended,
            dgemm,
            norms,
        });
    }
    Ok(talk::collect(world, &report.end())?[0])
}

/// The largest problem that fits the memory and the time. A short solve shows what the network and
/// the panels leave of DGEMM's speed; a long one does better, so the choice errs on the safe side.
fn choose(
    engine: &mut Engine,
    world: &Comm,
    means: &Means,
    flops: &[f64],
    deadline: Option<Instant>,
) -> Result<Input> {
    const TRIAL_SHARE: f64 = 0.04;
    let seconds_left = || {
        let left = deadline.map_or(f64::INFINITY, |end| {
            end.saturating_duration_since(Instant::now()).as_secs_f64()
        });
        talk::combine(world, Builtin::Min, &[left]).map(|least| least[0])
    };
    let (mut speed, left) = (
        flops.iter().copied().fold(f64::INFINITY, f64::min),
        seconds_left()?,
    );
    let trial = means.input(means.largest_size(speed, TRIAL_SHARE * left));
    // If memory is the limit even for the trial, time does not matter.
    if trial != means.input(means.largest_size(speed, left)) {
        for problem in trial.problems() {
            if let Some(grid) = Grid::form(world, problem.shape, problem.mapping)? {
                let seconds = solve(engine, &grid, &problem, |_| ())?.seconds;
                speed = speed.min(operations(problem.size) / seconds / f64::from(means.ranks));
            }
        }
    }
    Ok(means.input(means.largest_size(speed, seconds_left()?)))
}

fn introduce(engine: &Engine, world: &Comm, rank: &Rank) -> Card {
    Card {
        node: rank.node.clone(),
        threads: rank.threads,
        crowded: world.port().is_crowded(),
        memory: rank.memory,
        blas: engine.blas.description().into(),
        advice: engine.blas.advice().into(),
        device: rank.device.map(|id| DeviceCard {
            id,
            description: engine.device.description().into(),
            capacity: Size(engine.device.capacity().unwrap_or(rank.memory.0)),
        }),
    }
}

/// Gives what a rank needs where its matrix lies.
fn check_fit(means: &Means, input: &Input) -> Result<Size> {
    let need = means.need(input);
    match means.device {
        _ if need.host > means.host => Err(Error::NoRoom {
            place: "the host's memory; lower N, or raise --mem",
            need: need.host,
            have: means.host,
        }),
        Some(have) if need.device > have => Err(Error::NoRoom {
            place: "its device's memory; lower N, or use more devices",
            need: need.device,
            have,
        }),
        Some(_) => Ok(need.device),
        None => Ok(need.host),
    }
}
