//! Runs the sides in alternating rounds, so that a slow spell of the machine hits them alike.

use std::time::Instant;

use crate::Result;
use crate::contenders::{Contender, Machine, System};
use crate::sections::{Row, Section, Shaped};

/// One contender's seconds, for each row and then each round.
pub struct Timings {
    pub system: System,
    pub rows: Vec<Vec<f64>>,
}

pub fn in_turn(machine: &Machine, section: &Section, rounds: usize) -> Result<Vec<Timings>> {
    let shaped = section
        .is_shaped
        .then(|| Shaped::build(machine))
        .transpose()?;
    let machine = shaped.as_ref().map_or(machine, |(_, near)| near);
    let mut sides = Vec::new();
    for contender in &section.contenders {
        contender.system.build(machine)?;
        // Fills the page cache, and Gangway's cache of compiled modules.
        contender.run(machine, 2, &[])?;
        let rows = vec![Vec::new(); section.rows.len()];
        sides.push((
            contender,
            Timings {
                system: contender.system,
                rows,
            },
        ));
    }
    for round in 0..rounds {
        for turn in 0..sides.len() {
            let next = (round + turn) % sides.len();
            let (contender, timings) = &mut sides[next];
            for (row, seconds) in timings
                .rows
                .iter_mut()
                .zip(once(machine, section, contender)?)
            {
                row.push(seconds);
            }
        }
    }
    Ok(sides.into_iter().map(|(_, timings)| timings).collect())
}

/// The seconds of each row, from one run.
fn once(machine: &Machine, section: &Section, contender: &Contender) -> Result<Vec<f64>> {
    let arguments: Vec<String> = section.rows.iter().filter_map(argument).collect();
    let started = Instant::now();
    let output = contender.run(machine, section.ranks, &arguments)?;
    let elapsed = started.elapsed().as_secs_f64();

    let seconds_of = |row| {
        let Some(argument) = argument(row) else {
            return Ok(elapsed);
        };
        output
            .lines()
            .find_map(|line| {
                line.strip_prefix(&argument)?
                    .strip_prefix(' ')?
                    .parse()
                    .ok()
            })
            .ok_or_else(|| format!("{} printed no time for {row}", contender.system.name()).into())
    };
    section.rows.iter().map(seconds_of).collect()
}

/// How `messages.c` names a row.
fn argument(row: &Row) -> Option<String> {
    match row {
        Row::Operation { kind, bytes } => Some(format!("{kind}:{bytes}")),
        Row::Launch => None,
    }
}
