//! Rewrites a linked module so that Cranelift makes faster code of it.
//!
//! - `loops`: lets an innermost loop keep its values in registers.
//! - `offsets`: moves constants from addresses into loads and stores.
//! - `function`: a function's code, and the edits that those two make to it.
//! - `dwarf`: keeps backtraces right when code moves.

mod dwarf;
mod function;
mod loops;
mod offsets;

use std::fs;
use std::path::Path;

use wasm_encoder::{CodeSection, CustomSection, Encode, Module, RawSection, SectionId};
use wasmparser::{BinaryReader, BinaryReaderError};

use self::dwarf::Moves;
use self::function::Function;
use crate::Error;
use crate::link::linked::Linked;

/// Rewrites `module`, unless it is an object or has DWARF that cannot be kept right.
pub(crate) fn tune(module: &Path) -> Result<(), Error> {
    let bytes = fs::read(module).map_err(Error::reading(module))?;
    // An option such as -Wl,--version succeeds without replacing whatever file was there.
    let Ok(linked) = Linked::parse(&bytes) else {
        return Ok(());
    };
    let has_globals = (linked.sections.iter()).any(|(id, _)| *id == SectionId::Global as u8);
    if !has_globals || linked.custom.contains_key("linking") {
        return Ok(());
    }
    let (code, moves) = tuned_code(&linked)?;
    let Some(debugging) = dwarf::moved(&linked.custom, &moves) else {
        return Ok(());
    };

    let mut tuned = Module::new();
    for &(id, data) in &linked.sections {
        let is_custom = id == SectionId::Custom as u8;
        let name = is_custom.then(|| BinaryReader::new(data, 0).read_string());
        match name.transpose()?.and_then(|it| debugging.get_key_value(it)) {
            Some((name, data)) => tuned.section(&CustomSection {
                name: (*name).into(),
                data: data.into(),
            }),
            None if id == SectionId::Global as u8 => tuned.section(&loops::with_zero(data)?),
            None if id == SectionId::Code as u8 => tuned.section(&code),
            None => tuned.section(&RawSection { id, data }),
        };
    }
    fs::write(module, tuned.finish()).map_err(Error::delivering(module))
}

fn tuned_code(linked: &Linked) -> Result<(CodeSection, Moves), BinaryReaderError> {
    let (mut code, mut moves) = (CodeSection::new(), Moves::default());
    // The section starts with this, which `byte_len` leaves out.
    let mut count = Vec::new();
    linked.bodies.len().encode(&mut count);
    let imports = linked.functions.len() - linked.bodies.len();
    for (of_type, body) in linked.functions[imports..].iter().zip(&linked.bodies) {
        let mut function = Function::read(body, linked.types[*of_type as usize].params())?;
        loops::isolate(&mut function, linked.globals);
        offsets::fold(&mut function)?;
        let (edited, anchors) = function.edited();
        code.raw(&edited);
        let old_start = body.range().start - linked.code_start;
        let new_start = count.len() + code.byte_len() - edited.len();
        for (old, new) in anchors {
            moves.add(old_start + old, new_start + new);
        }
    }
    Ok((code, moves))
}
