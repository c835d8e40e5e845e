//! Finds pi as the area under 4 / (1 + x²). Each rank sums its share of the strips.

use gangway_sdk::op::Sum;

const STRIPS: usize = 10_000_000;

fn main() -> gangway_sdk::Result<()> {
    let world = gangway_sdk::init()?;

    let strips = (world.rank()..STRIPS).step_by(world.size());
    let share: f64 = strips.map(area).sum();
    let pi = world.all_reduce_one(share, Sum)?;
    if world.rank() == 0 {
        println!("pi is {pi:.9}, from a gang of {}", world.size());
    }
    Ok(())
}

fn area(strip: usize) -> f64 {
    let x = (strip as f64 + 0.5) / STRIPS as f64;
    4.0 / (1.0 + x * x) / STRIPS as f64
}
