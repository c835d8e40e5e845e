//! Sorts keys that are spread over all ranks: `sample_sort [KEYS]`.
//!
//! The ranks agree on splitters from a sample, send each key to the rank that owns its range, and
//! sort what arrives.

use std::error::Error;

use gangway_sdk::Communicator;
use gangway_sdk::op::Sum;

/// More samples give ranges of more equal size.
const SAMPLES_PER_RANK: usize = 64;

fn main() -> Result<(), Box<dyn Error>> {
    let world = gangway_sdk::init()?;
    let total: u64 = std::env::args()
        .nth(1)
        .map_or(Ok(1_000_000), |text| text.parse())?;

    let mine = (world.rank() as u64..total).step_by(world.size());
    let keys: Vec<u64> = mine.map(scramble).collect();
    let before = fingerprint(&world, &keys)?;
    let keys = sort(&world, keys)?;

    assert_eq!(
        fingerprint(&world, &keys)?,
        before,
        "keys were lost or changed"
    );
    assert!(keys.is_sorted());
    let ends: Vec<u64> = keys
        .first()
        .into_iter()
        .chain(keys.last())
        .copied()
        .collect();
    if let Some(ends) = world.gather_varying(&ends, 0)? {
        let ends = ends.concat();
        assert!(ends.is_sorted(), "the ranks' ranges overlap");
        match (ends.first(), ends.last()) {
            (Some(least), Some(greatest)) => {
                println!("sorted {total} keys, from {least} to {greatest}")
            }
            _ => println!("there are no keys to sort"),
        }
    }
    Ok(())
}

/// Gives each rank a sorted range of the keys, with the least at rank 0.
fn sort(world: &Communicator, mut keys: Vec<u64>) -> gangway_sdk::Result<Vec<u64>> {
    keys.sort_unstable();
    let spacing = (keys.len() / SAMPLES_PER_RANK).max(1);
    let samples: Vec<u64> = keys.iter().step_by(spacing).copied().collect();
    let mut samples = world.all_gather_varying(&samples)?.concat();
    samples.sort_unstable();

    let mut start = 0;
    let lengths: Vec<usize> = (1..=world.size())
        .map(|next_rank| {
            let end = match samples.get(next_rank * samples.len() / world.size()) {
                Some(splitter) => keys.partition_point(|key| key < splitter),
                None => keys.len(),
            };
            end - std::mem::replace(&mut start, end)
        })
        .collect();

    let (mut keys, _) = world.all_to_all_varying(&keys, &lengths)?;
    // The stable sort merges the sorted runs that it finds.
    keys.sort();
    Ok(keys)
}

/// The number of keys and their sum, which no reordering changes.
fn fingerprint(world: &Communicator, keys: &[u64]) -> gangway_sdk::Result<[u64; 2]> {
    let sum = keys.iter().fold(0, |sum: u64, &key| sum.wrapping_add(key));
    let mut fingerprint = [keys.len() as u64, sum];
    world.all_reduce_in_place(&mut fingerprint, Sum)?;
    Ok(fingerprint)
}

fn scramble(index: u64) -> u64 {
    (index + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
