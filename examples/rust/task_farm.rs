//! Counts the primes below a limit, in tasks of uneven cost: `task_farm [LIMIT]`.
//!
//! Rank 0 hands a task to whichever worker asks, and stops early if the walltime is near.

use std::error::Error;
use std::ops::Range;
use std::time::Duration;

use gangway_sdk::{Any, Communicator};
use serde::{Deserialize, Serialize};

const FARMER: usize = 0;
const TAG: u32 = 0;
const NUMBERS_PER_TASK: u32 = 10_000;
/// Enough to finish the tasks that are out, and to report.
const MARGIN: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
enum Order {
    Search(Range<u32>),
    Stop,
}

/// A worker's findings, which also ask for its next task.
#[derive(Default, Serialize, Deserialize)]
struct Findings {
    searched: u32,
    primes: u32,
}

fn main() -> Result<(), Box<dyn Error>> {
    let world = gangway_sdk::init()?;
    let limit: u32 = std::env::args()
        .nth(1)
        .map_or(Ok(1_000_000), |text| text.parse())?;
    if world.size() < 2 {
        return Err("a farm needs a worker; run it with -n 2 or more".into());
    }
    if world.rank() == FARMER {
        let Findings { searched, primes } = farm(&world, limit)?;
        if searched < limit {
            println!("stopped early, at the walltime");
        }
        println!("{primes} primes below {searched}");
    } else {
        work(&world)?;
    }
    Ok(())
}

fn farm(world: &Communicator, limit: u32) -> gangway_sdk::Result<Findings> {
    let mut total = Findings::default();
    let mut next = 0;
    let mut workers = world.size() - 1;
    while workers > 0 {
        let (findings, status) = world.receive_value::<Findings>(Any, TAG)?;
        total.searched += findings.searched;
        total.primes += findings.primes;

        let order = if next < limit && gangway_sdk::time_left() > MARGIN {
            let start = next;
            next = limit.min(start.saturating_add(NUMBERS_PER_TASK));
            Order::Search(start..next)
        } else {
            workers -= 1;
            Order::Stop
        };
        world.send_value(&order, status.source(), TAG)?;
    }
    assert_eq!(total.searched, next, "a task was lost or done twice");
    Ok(total)
}

fn work(world: &Communicator) -> gangway_sdk::Result<()> {
    world.send_value(&Findings::default(), FARMER, TAG)?;
    while let (Order::Search(numbers), _) = world.receive_value(FARMER, TAG)? {
        let findings = Findings {
            searched: numbers.end - numbers.start,
            primes: numbers.filter(|&number| is_prime(number)).count() as u32,
        };
        world.send_value(&findings, FARMER, TAG)?;
    }
    Ok(())
}

fn is_prime(number: u32) -> bool {
    number >= 2 && (2..=number.isqrt()).all(|divisor| !number.is_multiple_of(divisor))
}
