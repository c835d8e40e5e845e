//! A script for each function, which gets as far as calling it with success. `seeds.txt` has them.

use gangway_abi::{blas, mpi_constants};

use super::arguments::TEXTS;
use super::functions::FUNCTIONS;
use super::script::{CHANGE, Source, TOKEN_BYTES, Who};

/// With errors returned, a script goes on past its mistakes.
pub const PROLOGUE: &str = "Init; Comm_set_errhandler; Comm_set_errhandler 0=COMM_SELF";

pub fn seeds() -> Vec<Vec<u8>> {
    let mut scripts = Vec::new();
    for paragraph in include_str!("seeds.txt").split("\n\n").skip(1) {
        let (start, endings) = paragraph.split_once(':').expect("a colon");
        scripts.extend(endings.split(',').map(|end| format!("{start}; {end}")));
    }
    let routines = blas::routines().iter();
    scripts.extend(routines.map(|routine| format!("{} *=3", routine.name)));
    let seed = |script: &String| [&[0; TOKEN_BYTES], &assemble(script)[..]].concat();
    scripts.iter().map(seed).collect()
}

pub fn assemble(script: &str) -> Vec<u8> {
    let calls = script.split(';').filter(|call| !call.trim().is_empty());
    calls.flat_map(call).flatten().collect()
}

fn call(text: &str) -> Vec<[u8; TOKEN_BYTES]> {
    let mut words = text.split_whitespace();
    let name = words.next().expect("a name");
    let function = (FUNCTIONS.iter())
        .position(|it| it.import.name.trim_start_matches("MPI_") == name)
        .unwrap_or_else(|| panic!("there is no {name}"));
    let [low, high] = (function as u16).to_le_bytes();
    let mut tokens = vec![[Who::All as u8, low, high, 1]];
    for word in words {
        match word.split_once('=') {
            Some(("*", usual)) => tokens[0][3] = number(usual) as u8,
            Some((place, value)) => tokens.push(change(place, value)),
            None if word == "first" => tokens[0][0] = Who::First as u8,
            None if word == "others" => tokens[0][0] = Who::Others as u8,
            None if word == "nobody" => tokens[0][0] = Who::Nobody as u8,
            None => panic!("{word} means nothing"),
        }
    }
    tokens
}

fn change(place: &str, value: &str) -> [u8; TOKEN_BYTES] {
    let (parameter, element) = place.split_once('.').unwrap_or((place, "0"));
    let (source, value) = match (value, value.strip_prefix('^')) {
        (_, Some(back)) => (Source::Made, number(back)),
        ("rank", _) => (Source::Neighbour, 0),
        ("next", _) => (Source::Neighbour, 1),
        _ => (Source::Plain, number(value)),
    };
    let place = CHANGE + (number(element) * 16 + number(parameter)) as u8;
    let [low, high] = value.to_le_bytes();
    [place, source as u8, low, high]
}

fn number(word: &str) -> i16 {
    let mut constants = mpi_constants().iter();
    let constant = constants.find(|it| it.name.strip_prefix("MPI_") == Some(word));
    let text = || TEXTS.iter().position(|&it| it == word).map(|at| at as i16);
    let value = constant.map(|it| it.value as i16).or_else(text);
    (value.or(word.parse().ok())).unwrap_or_else(|| panic!("{word} is no number"))
}
