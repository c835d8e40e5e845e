//! Says why a rank failed, in words that read on from "rank 3 on node2 ".

use gangway_wire::limits::{Limit, Limits};
use wasmtime::{Trap, WasmBacktrace};

use super::backtrace;
use super::growth::Refusal;
use crate::mpi;
use crate::wasi::Exit;

const EXIT_TRAP: u8 = 134;
const EXIT_LIMIT: u8 = 125;

/// How a rank ended badly.
#[derive(Debug)]
pub(crate) struct Failure {
    /// Never 0.
    pub(crate) exit_code: u8,
    pub(crate) summary: String,
    pub(crate) backtrace: Vec<String>,
}

impl Failure {
    /// The innermost call that is the program's own, rather than a binding's or a library's.
    pub(crate) fn place(&self) -> Option<String> {
        backtrace::own_call(&self.backtrace)
    }
}

/// Judges how a rank's `_start` came back.
pub(super) fn judge(
    ending: wasmtime::Result<()>,
    omission: impl FnOnce() -> Option<&'static str>,
    refusal: Option<Refusal>,
    limits: &Limits,
) -> Result<(), Failure> {
    let error = ending.as_ref().err();
    let trace = error.and_then(|error| error.downcast_ref::<WasmBacktrace>());
    let (exit_code, summary) = match error {
        Some(error) if !matches!(error.downcast_ref(), Some(Exit(0))) => {
            cause(error, trace, limits)
        }
        _ => match omission() {
            Some(call) => (1, format!("exited without calling {call}")),
            None => return Ok(()),
        },
    };
    let (exit_code, summary) = match refusal {
        Some(refusal) => (
            EXIT_LIMIT,
            blame_limit(refusal, limits, trace.map(|_| &*summary)),
        ),
        None => (exit_code.max(1), summary),
    };
    Err(Failure {
        exit_code,
        summary,
        backtrace: trace.map(backtrace::lines).unwrap_or_default(),
    })
}

fn cause(error: &wasmtime::Error, trace: Option<&WasmBacktrace>, limits: &Limits) -> (u8, String) {
    if let Some(&Exit(code)) = error.downcast_ref() {
        // As on Unix, only the low byte is the status.
        return (code as u8, format!("exited with code {code}"));
    }
    if let Some(fatal) = error.downcast_ref::<mpi::Fatal>() {
        return (fatal.exit_code, fatal.summary.clone());
    }
    if let Some(refusal) = error.downcast_ref::<gangway_blas::routines::Refusal>() {
        return (EXIT_TRAP, format!("failed in {refusal}"));
    }
    let is_in = |name| trace.is_some_and(|trace| backtrace::ends_in(trace, name));
    let summary = match error.downcast_ref::<Trap>() {
        Some(Trap::UnreachableCodeReached) if is_in("rust_panic") => "panicked".to_owned(),
        Some(Trap::UnreachableCodeReached) if is_in("abort") => "called abort()".to_owned(),
        Some(Trap::StackOverflow) => format!(
            "trapped: call stack exhausted, at its {}; {}",
            limits.bound(Limit::Stack),
            Limit::Stack.remedy()
        ),
        // The stack that C keeps in its own memory overflows in the same way.
        Some(Trap::MemoryOutOfBounds) => "trapped: out of bounds memory access, by a wild pointer \
             or a full stack; link with -Wl,-z,stack-size=BYTES for a larger one"
            .to_owned(),
        Some(trap) => format!("trapped: {}", trap.to_string().replace("wasm trap: ", "")),
        None if error.is::<wasmtime::ThrownException>() => {
            "threw an exception that nothing caught".to_owned()
        }
        None => format!("failed: {}", error.root_cause()),
    };
    (EXIT_TRAP, summary)
}

fn blame_limit(refusal: Refusal, limits: &Limits, sequel: Option<&str>) -> String {
    let sequel = sequel.map(|s| format!(", then {s}")).unwrap_or_default();
    match refusal {
        Refusal::Memory { limit, wanted } => format!(
            "hit its memory limit of {} MiB (it wanted {} MiB){sequel}; \
             raise the limit with --mem, up to 4 GiB for each rank",
            limit.div_ceil(1 << 20),
            wanted.div_ceil(1 << 20),
        ),
        Refusal::Crowded { limit } => format!(
            "hit its memory limit of {} MiB, counting the messages and objects that the host keeps \
             for the job{sequel}; raise the limit with --mem",
            limit.div_ceil(1 << 20),
        ),
        Refusal::AddressSpace => format!(
            "hit the memory limit of 4 GiB that WebAssembly sets{sequel}; \
             --mem cannot raise it, so spread the data over more ranks"
        ),
        Refusal::Table => format!(
            "hit its {} elements{sequel}; {}",
            limits.bound(Limit::Table),
            Limit::Table.remedy()
        ),
    }
}
