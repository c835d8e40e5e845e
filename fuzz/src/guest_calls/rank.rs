//! Makes a script's calls on one rank, and judges what they return.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use gangway_abi::constants::*;
use gangway_host::fuzzing::{Driver, Memory};

use super::arguments::{Arguments, Handles, Watched};
use super::functions::FUNCTIONS;
use super::module::{self, ENTERED};
use super::script::{Script, Who};
use super::turns::Turns;

/// Callbacks make no calls beyond either of these.
const MOST_DEPTH: usize = 4;
const MOST_CALLS: usize = 256;
const LAST_ERRNO: i32 = 76;

pub struct Rank {
    number: usize,
    script: Arc<Script>,
    turns: Arc<Turns>,
    handles: Handles,
    /// That of `_start`, and then one for each callback under way.
    frames: Vec<Frame>,
    calls_made: usize,
    pub last_result: Rc<Cell<Option<i32>>>,
}

struct Frame {
    /// Indices into the script.
    to_call: std::vec::IntoIter<usize>,
    /// The function, and the handles that it may change.
    calling: Option<(usize, Vec<Watched>)>,
    result: i32,
}

impl Rank {
    pub fn new(number: usize, script: Arc<Script>, turns: Arc<Turns>) -> Self {
        Self {
            number,
            script,
            turns,
            handles: Handles::default(),
            frames: Vec::new(),
            calls_made: 0,
            last_result: Rc::default(),
        }
    }

    /// A callback's address is twice the index of the one call that it makes, plus 1 if it then fails.
    fn enter(&mut self, callback: usize) {
        let calls = &self.script.calls;
        let is_ours = |&index: &usize| match calls[index].who {
            Who::All => true,
            Who::First => self.number == 0,
            Who::Others => self.number != 0,
            Who::Nobody => false,
        };
        let may_call = self.frames.len() < MOST_DEPTH && self.calls_made < MOST_CALLS;
        let to_call: Vec<_> = match callback / 2 {
            _ if self.frames.is_empty() => (0..calls.len()).filter(is_ours).collect(),
            index if index < calls.len() && may_call => vec![index],
            _ => Vec::new(),
        };
        self.frames.push(Frame {
            to_call: to_call.into_iter(),
            calling: None,
            result: [MPI_SUCCESS, MPI_ERR_OTHER][callback % 2],
        });
    }

    fn returned(&mut self, memory: Memory, result: i32) {
        let calling = self.frames.last_mut().and_then(|it| it.calling.take());
        let (function, watched) = calling.expect("a call was under way");
        self.handles.learn(memory, &watched);
        self.last_result.set(Some(error_code(function, result)));
    }
}

/// Panics unless the result is one that the function may give. One that gives a value cannot fail.
fn error_code(function: usize, result: i32) -> i32 {
    let import = &FUNCTIONS[function].import;
    let gives_value = ["_c2f", "_f2c", "Aint_"]
        .iter()
        .any(|it| import.name.contains(it));
    let is_known = match import.module {
        "mpi" if gives_value => return 0,
        "mpi" if import.name.starts_with("MPI_T_") => result >= MPI_T_ERR_CANNOT_INIT,
        "mpi" => (MPI_SUCCESS..=MPI_ERR_RMA_FLAVOR).contains(&result) && result != MPI_ERR_INTERN,
        "wasi_snapshot_preview1" => (0..=LAST_ERRNO).contains(&result),
        _ => return 0,
    };
    assert!(is_known, "{} returned {result}", import.name);
    result
}

impl Driver for Rank {
    fn step(&mut self, memory: Memory, event: i32, value: i64) -> i32 {
        match event {
            ENTERED => self.enter(value as usize),
            _ => self.returned(memory, value as i32),
        }
        let mut frame = self.frames.pop().expect("something was entered");
        let Some(index) = frame.to_call.next() else {
            return !frame.result;
        };
        let call = &self.script.calls[index];
        let arguments = Arguments {
            call,
            memory,
            handles: &self.handles,
            rank: self.number as i64,
            ranks: self.script.ranks as i64,
            depth: self.frames.len() as u32,
        };
        let (values, watched) = arguments.lay_out();
        if std::env::var_os("FUZZ_TRACE").is_some() {
            let name = FUNCTIONS[call.function].import.name;
            eprintln!("rank {}: after {value}, {name}{values:?}", self.number);
        }
        frame.calling = Some((call.function, watched));
        self.frames.push(frame);
        self.calls_made += 1;
        self.turns.note_call();
        module::step(call.function)
    }

    fn wait(&mut self) -> bool {
        self.turns.wait(self.number)
    }
}
