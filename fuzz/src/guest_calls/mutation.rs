//! Changes a script by whole tokens, which gets further than changing its bytes.

use std::sync::LazyLock;

use super::script::{CHANGE, SOURCES, Source, TOKEN_BYTES, Who};
use super::seeds;
use crate::Dice;

type Token = [u8; TOKEN_BYTES];

static SEEDS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(seeds);

pub fn mutate(input: &mut Vec<u8>, dice: &mut Dice) {
    let mut tokens: Vec<Token> = input.as_chunks().0.into();
    tokens.resize(tokens.len().max(2), Token::default());
    // The last calls have the most to work on.
    let at = tokens.len() - 1 - dice.roll(tokens.len() - 1).min(dice.roll(12));
    let seed = &dice.pick(&SEEDS).as_chunks().0[1..];
    match dice.roll(14) {
        0 => tokens[0] = [dice.roll(4) as u8, 0, dice.roll(2) as u8, 0],
        1 => _ = tokens.remove(at),
        2 => tokens.push(tokens[at]),
        3 => tokens.extend(&seed[dice.roll(seed.len())..]),
        4 => _ = tokens.splice(1..1, seed.iter().copied()),
        5 => tokens.insert(at, *dice.pick(seed)),
        6 if tokens[at][0] < CHANGE => tokens[at][0] = dice.roll(4) as u8,
        7 if tokens[at][0] < CHANGE => tokens[at][3] = dice.roll(5) as u8,
        8 if tokens[at][0] < CHANGE => {
            // Ranks that disagree about which collective they are in read each other's data.
            let mut rival = *seed.iter().rfind(|it| it[0] < CHANGE).expect("a call");
            (rival[0], tokens[at][0]) = (Who::First as u8, Who::Others as u8);
            tokens.insert(at, rival);
        }
        _ => tokens.insert(at + 1, change(dice)),
    }
    *input = tokens.concat();
}

fn change(dice: &mut Dice) -> Token {
    let element = dice.pick(&[0, 0, 0, 1, 1, 2, 3]);
    let source = *dice.pick(&SOURCES);
    let number = match source {
        Source::Constant => dice.roll(400) as i16,
        Source::Plain if dice.roll(4) == 0 => dice.roll(1 << 16) as i16,
        Source::ByRank => i16::from_le_bytes([dice.roll(5) as u8, *dice.pick(&[1, 100, u8::MAX])]),
        Source::NearPowerOfTwo => dice.roll(64) as i16 + *dice.pick(&[-256, 0, 256]),
        _ => dice.roll(32) as i16 - 4,
    };
    let [low, high] = number.to_le_bytes();
    [
        CHANGE + 16 * element + dice.roll(16) as u8,
        source as u8,
        low,
        high,
    ]
}
