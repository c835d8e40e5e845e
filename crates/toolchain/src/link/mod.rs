//! Does what native linkers and calling conventions do and Wasm's do not, by linking again.
//!
//! - `commons`: Wasm has no common symbols, which Fortran's COMMON blocks need.
//! - `adapters`: Wasm traps at calls that native calling conventions let pass.
//! - `linked`: reads the module that shows what each needs.

mod adapters;
pub(crate) mod commons;
pub(crate) mod linked;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use self::linked::Linked;
use crate::compile::{Build, Outcome};
use crate::{Error, explain};

/// What a link must be told, which only an earlier one shows.
#[derive(Default, PartialEq)]
struct Needs {
    blocks: BTreeMap<String, u32>,
    /// The linker would drop a function that only mismatched calls lead to.
    callees: BTreeSet<String>,
}

/// Takes over after the first link, which had this outcome.
pub(crate) fn finish(build: &mut Build, mut outcome: Outcome) -> Result<Outcome, Error> {
    let module = build.arguments.module();
    if !build.arguments.can_run_twice() {
        let has_blocks =
            outcome.succeeded && needs_of(&module).is_some_and(|it| !it.blocks.is_empty());
        return match has_blocks {
            true => Err(discarding(&module, Error::PipedCommons)),
            false => Ok(outcome),
        };
    }
    if explain::lacks_mpi_header(&outcome.messages) {
        let forwarders = build.runtime.forwarders();
        build.extra.extend(["-Xlinker".into(), forwarders.into()]);
        outcome = build.run()?;
    }
    meet_needs(build, &module, outcome).map_err(|error| discarding(&module, error))
}

/// Half finished, the module would run and go wrong.
fn discarding(module: &Path, error: Error) -> Error {
    if module.is_file() {
        let _ = fs::remove_file(module);
    }
    error
}

/// Each function that is kept may bring more blocks and calls, so this goes on until none does.
fn meet_needs(build: &mut Build, module: &Path, mut outcome: Outcome) -> Result<Outcome, Error> {
    let given = build.extra.len();
    let mut met = Needs::default();
    loop {
        let found = match outcome.succeeded {
            true => needs_of(module),
            false => needs_despite(&outcome, build)?,
        };
        let Some(needs) = found.filter(|needs| *needs != met) else {
            break;
        };
        build.extra.truncate(given);
        if !needs.blocks.is_empty() {
            let object = commons::define(build.toolchain, &needs.blocks, build.scratch.path())?;
            build.extra.extend(["-Xlinker".into(), object.into()]);
        }
        let keep = |name| format!("-Wl,--export-if-defined={name}").into();
        build.extra.extend(needs.callees.iter().map(keep));
        outcome = build.run()?;
        met = needs;
    }
    let trapping = match outcome.succeeded && !met.callees.is_empty() {
        true => adapters::add(module)?,
        false => Vec::new(),
    };
    outcome.messages = explain::without_mended_calls(&outcome.messages, &trapping);
    Ok(outcome)
}

/// None if there is no module, as when it goes to `/dev/null`.
fn needs_of(module: &Path) -> Option<Needs> {
    let bytes = module.is_file().then(|| fs::read(module).ok())??;
    let linked = Linked::parse(&bytes).ok()?;
    Some(Needs {
        blocks: commons::declared(&linked),
        callees: adapters::callees(&linked),
    })
}

/// C may name a COMMON block, which stays undefined until a link has succeeded and listed it.
fn needs_despite(failure: &Outcome, build: &Build) -> Result<Option<Needs>, Error> {
    if !explain::lacks_fortran_symbol(&failure.messages) {
        return Ok(None);
    }
    let draft = build.scratch.path().join("draft.wasm");
    let mut command = build.command();
    Outcome::of(
        command
            .args(["-Wl,--unresolved-symbols=ignore-all", "-o"])
            .arg(&draft),
    )?;
    Ok(needs_of(&draft))
}
