//! A short run of each target: its seeds, and then the same mutations of them every time.
//!
//! `FUZZ_ROUNDS` multiplies its length.

use std::panic::catch_unwind;

use gangway_fuzz::{Dice, directives, flags, frames, guest_calls, hpl_dat, script, trace};

const ODD_BYTES: &[u8] = b"\0\x01\x7f\x80\xff\n\r -:,%#;09";
const ODD_WORDS: [&[u8]; 5] = [
    b"2147483647",
    b"4294967296",
    b"1e308",
    b"\xff\xff\xff\xff\x0f",
    "\u{feff}".as_bytes(),
];

fn mutate_bytes(input: &mut Vec<u8>, other: &[u8], dice: &mut Dice) {
    let at = dice.roll(input.len() + 1);
    let end = input.len().min(at + dice.roll(3));
    let with = match dice.roll(5) {
        0 => vec![dice.roll(256) as u8; end - at],
        1 => vec![*dice.pick(ODD_BYTES); end - at],
        2 => dice.pick(&ODD_WORDS).to_vec(),
        3 => other[dice.roll(other.len())..]
            .iter()
            .copied()
            .take(8)
            .collect(),
        _ => Vec::new(),
    };
    input.splice(at..end, with);
}

fn run(
    check: fn(&[u8]) -> bool,
    seeds: &[Vec<u8>],
    mutate: fn(&mut Vec<u8>, &[u8], &mut Dice),
    rounds: usize,
) {
    let accepts = |input: &[u8]| {
        catch_unwind(|| check(input)).unwrap_or_else(|_| panic!("on {}", input.escape_ascii()))
    };
    for seed in seeds {
        assert!(accepts(seed), "refused the seed {}", seed.escape_ascii());
    }
    let factor = std::env::var("FUZZ_ROUNDS").map_or(1, |text| text.parse().unwrap());
    let (mut dice, rounds, mut accepted) = (Dice(1), rounds * factor, 0);
    for _ in 0..rounds {
        let mut input = dice.pick(seeds).clone();
        for _ in 0..=dice.roll(4) {
            let other = dice.pick(seeds);
            mutate(&mut input, other, &mut dice);
        }
        accepted += usize::from(accepts(&input));
    }
    // Or else the oracles for one of the outcomes were hardly tried.
    let share = accepted * 100 / rounds;
    assert!((3..=97).contains(&share), "{share}% were accepted");
}

#[test]
fn mutated_directives_meet_their_oracles() {
    run(directives::check, &directives::seeds(), mutate_bytes, 2000);
}

#[test]
fn mutated_flags_meet_their_oracles() {
    run(flags::check, &flags::seeds(), mutate_bytes, 2000);
}

#[test]
fn mutated_frames_meet_their_oracles() {
    run(frames::check, &frames::seeds(), mutate_bytes, 20_000);
}

#[test]
fn mutated_guest_calls_meet_their_oracles() {
    run(
        guest_calls::check,
        &guest_calls::seeds(),
        |input, _, dice| guest_calls::mutate(input, dice),
        1000,
    );
}

#[test]
fn mutated_hpl_dats_meet_their_oracles() {
    run(hpl_dat::check, &hpl_dat::seeds(), mutate_bytes, 2000);
}

#[test]
fn mutated_scripts_meet_their_oracles() {
    run(script::check, &script::seeds(), mutate_bytes, 2000);
}

#[test]
fn mutated_traces_meet_their_oracles() {
    run(trace::check, &trace::seeds(), mutate_bytes, 2000);
}
