//! Mends the calls whose type differs harmlessly from their function's.
//!
//! Natively, C may call a `void` function as `int`, and Fortran and C disagree over a subroutine's
//! result and the hidden lengths of strings. The linker sends each such call to a stub that traps.
//! This sends it to an adapter instead. Adapters go after all other code, and calls keep their
//! length, so that the addresses in DWARF stay right.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use wasm_encoder::{CodeSection, Function, FunctionSection, Module, RawSection, SectionId};
use wasmparser::{BinaryReaderError, FuncType, FunctionBody, Operator, ValType};

use super::linked::Linked;
use crate::Error;

/// The linker pads the index in every call to this many bytes.
const INDEX_BYTES: usize = 5;

/// The index of each stub, and the name of the function that it stands for.
fn stubs<'a>(linked: &Linked<'a>) -> impl Iterator<Item = (u32, &'a str)> {
    (linked.function_names.iter())
        .filter_map(|(index, name)| Some((*index, name.strip_prefix("signature_mismatch:")?)))
}

/// The functions that are called with another type than their own.
pub(super) fn callees(linked: &Linked) -> BTreeSet<String> {
    stubs(linked).map(|(_, name)| name.to_owned()).collect()
}

/// Adds adapters to `module`, which exports its [`callees`]. Gives those that still have a trap.
pub(super) fn add(module: &Path) -> Result<Vec<String>, Error> {
    let bytes = fs::read(module).map_err(Error::reading(module))?;
    let linked = Linked::parse(&bytes)?;
    let mut trapping = Vec::new();
    let mut adapters = BTreeMap::new();
    for (stub, name) in stubs(&linked) {
        match adapter(&linked, stub, name) {
            Some(code) => drop(adapters.insert(stub, code)),
            None => trapping.push(name.to_owned()),
        }
    }
    fs::write(module, rebuilt(&linked, &adapters)?).map_err(Error::delivering(module))?;
    Ok(trapping)
}

fn adapter(linked: &Linked, stub: u32, name: &str) -> Option<Function> {
    let callee = *linked.exports.get(name)?;
    let (call, definition) = (linked.type_of(stub)?, linked.type_of(callee)?);
    if !is_harmless(call, definition, name) {
        return None;
    }
    let mut adapter = Function::new([]);
    let mut code = adapter.instructions();
    for index in 0..definition.params().len() {
        match index < call.params().len() {
            true => code.local_get(index as u32),
            // Only C leaves out a string's length, and it does so for single letters.
            false => code.i32_const(1),
        };
    }
    code.call(callee);
    match (call.results(), definition.results()) {
        ([], [_]) => code.drop(),
        ([_], []) => code.i32_const(0),
        ([ValType::F64], [ValType::F32]) => code.f64_promote_f32(),
        ([ValType::F32], [ValType::F64]) => code.f32_demote_f64(),
        _ => &mut code,
    }
    .end();
    Some(adapter)
}

fn is_harmless(call: &FuncType, definition: &FuncType, name: &str) -> bool {
    let are_words = |types: &[ValType]| types.iter().all(|it| *it == ValType::I32);
    // In C, another number of arguments may mean a variable list, which no adapter can build.
    let is_fortran =
        name.ends_with('_') && are_words(call.params()) && are_words(definition.params());
    let results = (call.results(), definition.results());
    let results_fit = match results {
        ([], [_]) | ([ValType::I32], []) => true,
        // f2c gives a REAL function's result as a double, and other compilers as a float.
        ([ValType::F32 | ValType::F64], [ValType::F32 | ValType::F64]) if is_fortran => true,
        (call, definition) => call == definition,
    };
    (call.params() == definition.params() || is_fortran) && results_fit
}

/// The module with `adapters`, each in the place of the stub with its index.
fn rebuilt(
    linked: &Linked,
    adapters: &BTreeMap<u32, Function>,
) -> Result<Vec<u8>, BinaryReaderError> {
    let imports = linked.functions.len() - linked.bodies.len();
    let moves = adapters
        .keys()
        .copied()
        .zip(linked.functions.len() as u32..)
        .collect();
    let (mut functions, mut code) = (FunctionSection::new(), CodeSection::new());
    for (of_type, body) in linked.functions[imports..].iter().zip(&linked.bodies) {
        functions.function(*of_type);
        code.raw(&redirected(body, &moves)?);
    }
    for (stub, adapter) in adapters {
        functions.function(linked.functions[*stub as usize]);
        code.function(adapter);
    }
    let mut module = Module::new();
    for &(id, data) in &linked.sections {
        match id {
            _ if id == SectionId::Function as u8 => module.section(&functions),
            _ if id == SectionId::Code as u8 => module.section(&code),
            _ => module.section(&RawSection { id, data }),
        };
    }
    Ok(module.finish())
}

fn redirected(
    body: &FunctionBody,
    moves: &BTreeMap<u32, u32>,
) -> Result<Vec<u8>, BinaryReaderError> {
    let mut bytes = Vec::new();
    let (original, start) = (body.as_bytes(), body.range().start);
    let mut operators = body.get_operators_reader()?;
    let mut copied = 0;
    while !operators.eof() {
        let (operator, at) = operators.read_with_offset()?;
        if let Operator::Call { function_index } = operator
            && let Some(adapter) = moves.get(&function_index)
        {
            bytes.extend(&original[copied..=at - start]);
            bytes.extend(padded(*adapter));
            copied = operators.original_position() - start;
        }
    }
    bytes.extend(&original[copied..]);
    Ok(bytes)
}

/// `index` as LEB128.
fn padded(index: u32) -> [u8; INDEX_BYTES] {
    std::array::from_fn(|place| {
        let continues = if place + 1 < INDEX_BYTES { 0x80 } else { 0 };
        (index >> (7 * place)) as u8 & 0x7f | continues
    })
}
