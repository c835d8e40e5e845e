//! Small numbers for the names of calls.

use parking_lot::Mutex;

static NAMES: Mutex<Vec<&'static str>> = Mutex::new(Vec::new());

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Function {
    /// Holds in this process alone.
    pub(super) id: u32,
    /// Is the same on every node.
    pub(super) print: u32,
}

impl Function {
    pub(super) const NONE: u32 = 0;
    /// A wait by a native kernel, which calls the engine directly.
    pub(crate) const EXCHANGE: Self = Self { id: 1, print: 0 };
    const FIRST_NAMED: u32 = 2;

    pub fn named(name: &'static str) -> Self {
        let mut names = NAMES.lock();
        let index = names.iter().position(|it| *it == name).unwrap_or_else(|| {
            names.push(name);
            names.len() - 1
        });
        let step = |print: u32, byte| (print ^ u32::from(byte)).wrapping_mul(0x0100_0193);
        Self {
            id: Self::FIRST_NAMED + index as u32,
            print: name.bytes().fold(0x811c_9dc5, step),
        }
    }

    pub fn name(self) -> &'static str {
        Self::name_of(self.id)
    }

    pub(super) fn name_of(id: u32) -> &'static str {
        let index = id.checked_sub(Self::FIRST_NAMED);
        let name = index.and_then(|index| NAMES.lock().get(index as usize).copied());
        name.unwrap_or("an exchange of messages")
    }
}
