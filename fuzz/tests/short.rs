//! A short run of each target: its seeds, and then the same mutations of them every time.
//!
//! `FUZZ_ROUNDS` multiplies its length.

use std::panic::catch_unwind;

use gangway_fuzz::{flags, frames, guest_calls, hpl_dat, trace};

const ODD_BYTES: &[u8] = b"\0\x01\x7f\x80\xff\n\r -:,%#;09";
const ODD_WORDS: [&[u8]; 5] = [
    b"2147483647",
    b"4294967296",
    b"1e308",
    b"\xff\xff\xff\xff\x0f",
    "\u{feff}".as_bytes(),
];

/// A xorshift generator.
struct Dice(u64);

impl Dice {
    fn roll(&mut self, sides: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 % sides as u64) as usize
    }

    fn pick<'a, T>(&mut self, from: &'a [T]) -> &'a T {
        &from[self.roll(from.len())]
    }
}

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

/// Adds another seed's calls, or else a token that changes an argument of one of the last calls.
fn mutate_calls(input: &mut Vec<u8>, other: &[u8], dice: &mut Dice) {
    const TOKEN: usize = guest_calls::TOKEN_BYTES;
    if dice.roll(4) == 0 {
        return input.extend(&other[TOKEN * (1 + dice.roll(other.len() / TOKEN - 1))..]);
    }
    let at = input.len() - TOKEN * dice.roll(input.len() / TOKEN).min(dice.roll(4));
    let place = 0x80 | (dice.roll(3) << 4) | dice.roll(12);
    let token = [place, dice.roll(256), dice.roll(70), dice.roll(2)];
    input.splice(at..at, token.map(|byte| byte as u8));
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
    let (mut dice, rounds, mut accepted) = (Dice(0x9e37_79b9_7f4a_7c15), rounds * factor, 0);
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
        mutate_calls,
        1000,
    );
}

#[test]
fn mutated_hpl_dats_meet_their_oracles() {
    run(hpl_dat::check, &hpl_dat::seeds(), mutate_bytes, 2000);
}

#[test]
fn mutated_traces_meet_their_oracles() {
    run(trace::check, &trace::seeds(), mutate_bytes, 2000);
}
