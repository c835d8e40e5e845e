//! A call's arguments: sensible ones, but for those that its script changes.

use gangway_abi::constants::*;
use gangway_abi::mpi_constants;
use gangway_host::fuzzing::Memory;

use super::functions::{DESCRIPTOR, FUNCTIONS, KEY, Parameter};
use super::module::ARGUMENTS;
use super::script::{Call, Change, Source};

/// Each parameter has a slot for what it points to, at each depth of callbacks.
const SLOTS: u32 = 0x1000;
const SLOT_BYTES: u32 = 0x100;
const MOST_PARAMETERS: u32 = 16;
const ELEMENTS: usize = 16;
const STATUSES: u32 = 0x800;
const LONG_TEXT: u32 = 0x6000;
const BUFFERS: u32 = 0x8000;
const BUFFER_BYTES: u32 = 0x1000;
/// The address of a callback that makes no call, and succeeds.
const IDLE_CALLBACK: i64 = 1000;
/// Below this lie the predefined handles.
const FIRST_MADE: i32 = 0x400;

pub const TEXTS: [&str; 16] = [
    "a",
    "external32",
    "native",
    "b",
    "a/b",
    "",
    ".",
    "..",
    "../secret",
    "/work/../secret",
    "link",
    "up/new",
    "/data/file",
    "/data/new",
    "ufs:/work/a/",
    "file",
];

const EXTREMES: [i64; 10] = [
    -1,
    0,
    i32::MAX as i64,
    i32::MIN as i64,
    i32::MAX as i64 - 1,
    u32::MAX as i64 - 3,
    1 << 30,
    i64::MAX,
    i64::MAX - 3,
    i64::MIN,
];

/// What to pass before any has been made.
const PREDEFINED: [(&str, i32); 12] = [
    ("MPI_Comm", MPI_COMM_WORLD),
    ("MPI_Datatype", MPI_INT),
    ("MPI_Errhandler", MPI_ERRORS_RETURN),
    ("MPI_File", MPI_FILE_NULL),
    ("MPI_Group", MPI_GROUP_EMPTY),
    ("MPI_Info", MPI_INFO_NULL),
    ("MPI_Message", MPI_MESSAGE_NO_PROC),
    ("MPI_Op", MPI_SUM),
    ("MPI_Request", MPI_REQUEST_NULL),
    ("MPI_Win", MPI_WIN_NULL),
    (KEY, MPI_TAG_UB),
    (DESCRIPTOR, 1),
];

/// The handles that calls have given a rank, oldest first.
#[derive(Default)]
pub struct Handles {
    live: Vec<(&'static str, i32)>,
    all: Vec<i32>,
}

/// A handle that a call was given by its address.
pub struct Watched {
    c_type: &'static str,
    address: u32,
    before: i32,
}

impl Handles {
    pub fn learn(&mut self, memory: Memory, watched: &[Watched]) {
        for it in watched {
            match memory.read(it.address).filter(|&now| now != it.before) {
                Some(made) if made >= FIRST_MADE || it.c_type == DESCRIPTOR => {
                    self.live.push((it.c_type, made));
                    self.all.push(made);
                }
                Some(_) => self.live.retain(|&(_, handle)| handle != it.before),
                None => {}
            }
        }
    }

    fn latest(&self, c_type: &str, back: usize) -> i64 {
        let mut made = self.live.iter().rev().filter(|it| it.0 == c_type);
        let predefined = || PREDEFINED.iter().find(|it| it.0 == c_type);
        made.nth(back)
            .or_else(predefined)
            .map_or(0, |it| it.1.into())
    }
}

pub struct Arguments<'a> {
    pub call: &'a Call,
    pub memory: Memory,
    pub handles: &'a Handles,
    pub rank: i64,
    pub ranks: i64,
    pub depth: u32,
}

impl Arguments<'_> {
    /// Writes the arguments, and what they point to, into the rank's memory.
    pub fn lay_out(&self) -> (Vec<i64>, Vec<Watched>) {
        let function = &FUNCTIONS[self.call.function];
        let (mut values, mut watched, mut text_len) = (Vec::new(), Vec::new(), 0);
        for (index, &parameter) in function.parameters.iter().enumerate() {
            let slot = SLOTS + (self.depth * MOST_PARAMETERS + index as u32) * SLOT_BYTES;
            let buffer = BUFFERS + index as u32 * BUFFER_BYTES;
            let usual = match parameter {
                Parameter::Number => self.call.usual,
                Parameter::Usually(value) => value,
                Parameter::Handle(c_type) => self.handles.latest(c_type, 0),
                Parameter::Callback => IDLE_CALLBACK,
                Parameter::Length => text_len,
                Parameter::Buffer => buffer.into(),
                Parameter::Status => STATUSES.into(),
                Parameter::Text => {
                    let address;
                    (address, text_len) = self.write_text(index, slot);
                    address.into()
                }
                _ => slot.into(),
            };
            let value = self.changed(index, 0).unwrap_or(usual);
            self.write_elements(index, value as u32, &mut watched);
            values.push(value);
        }
        self.avoid_honest_delays(function.import.name, &mut values);
        let bytes: Vec<_> = values.iter().flat_map(|it| it.to_le_bytes()).collect();
        self.memory.write(ARGUMENTS, &bytes);
        (values, watched)
    }

    /// The first element chooses the text. Gives its address and length.
    fn write_text(&self, index: usize, slot: u32) -> (u32, i64) {
        let choice = self.changed(index, 1).unwrap_or(0) as usize;
        let (address, text) = match TEXTS.get(choice) {
            Some(&text) => (slot, text.into()),
            None => (LONG_TEXT, "x".repeat(choice % 0x1800)),
        };
        self.memory.write(address, format!("{text}\0").as_bytes());
        (address, text.len() as i64)
    }

    fn write_elements(&self, index: usize, address: u32, watched: &mut Vec<Watched>) {
        let parameter = FUNCTIONS[self.call.function].parameters[index];
        for element in 0..ELEMENTS {
            let usual = match parameter {
                Parameter::Handles(c_type) => Some(self.handles.latest(c_type, element)),
                Parameter::Numbers => Some(self.call.usual),
                Parameter::Results => Some(0),
                Parameter::Vectors => Some([BUFFERS.into(), 100][element % 2]),
                Parameter::Buffer | Parameter::Status => None,
                _ => return,
            };
            let Some(value) = self.changed(index, element + 1).or(usual) else {
                continue;
            };
            let (address, before) = (address.saturating_add(4 * element as u32), value as i32);
            self.memory.write(address, &before.to_le_bytes());
            if let Parameter::Handles(c_type) = parameter {
                watched.push(Watched {
                    c_type,
                    address,
                    before,
                });
            }
        }
    }

    /// A guest may sleep, fill a disk or compute for as long as its job allows. That is no finding.
    fn avoid_honest_delays(&self, function: &str, values: &mut [i64]) {
        const BEYOND_ANY_DISK: i64 = 1 << 60;
        match function {
            // The first subscription is then to a time-out of zero.
            "poll_oneoff" => self.memory.write(values[0] as u32, &[0; 48]),
            "fd_allocate" | "MPI_File_preallocate" => (values[1..].iter_mut())
                .filter(|size| (0..BEYOND_ANY_DISK).contains(size))
                .for_each(|size| *size %= 1 << 20),
            // With an increment of zero, a vector of any length fits.
            _ if FUNCTIONS[self.call.function].import.module == gangway_abi::blas::MODULE
                && values.iter().any(|&value| value as i32 == 0) =>
            {
                values[0] %= 1 << 16;
            }
            _ => {}
        }
    }

    fn changed(&self, index: usize, element: usize) -> Option<i64> {
        let is_here = |it: &&Change| (it.parameter, it.element) == (index, element);
        let &Change { source, number, .. } = self.call.changes.iter().rfind(is_here)?;
        let c_type = match FUNCTIONS[self.call.function].parameters[index] {
            Parameter::Handle(c_type) | Parameter::Handles(c_type) => c_type,
            _ => KEY,
        };
        let choice = usize::from(number.cast_unsigned());
        let [low, high] = number.to_le_bytes().map(|it| i64::from(it.cast_signed()));
        Some(match source {
            Source::Plain => number.into(),
            Source::Extreme => EXTREMES[choice % EXTREMES.len()],
            Source::Constant => {
                let suitable = mpi_constants().iter().filter(|it| it.c_type == c_type);
                let count = suitable.clone().count().max(1);
                suitable.clone().nth(choice % count)?.value.into()
            }
            Source::Made => self.handles.latest(c_type, choice % 4),
            Source::AnyHandle => {
                let all = &self.handles.all;
                all[choice.checked_rem(all.len())?].into()
            }
            Source::ByRank => low + high * self.rank,
            Source::Neighbour => (self.rank + low).rem_euclid(self.ranks),
            Source::BeforeMemoryEnds => self.memory.size() as i64 - i64::from(number),
            Source::NearPowerOfTwo => (1i64 << (low & 63)).wrapping_add(high),
        })
    }
}
