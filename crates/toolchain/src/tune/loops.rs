//! Gives each innermost loop its own copies of the values that it reads.
//!
//! A call overwrites most registers, so Cranelift keeps a value that outlives one on the stack,
//! even during a hot loop that makes no call. A copy made just before the loop can have a register.
//! A plain copy would be optimised away, so each is combined with a zero from a mutable global.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use wasm_encoder::{ConstExpr, GlobalSection, GlobalType, InstructionSink, ValType};
use wasmparser::{BinaryReader, BinaryReaderError, Operator};

use super::function::Function;

/// The most that wasmtime allows a function.
const MAX_LOCALS: usize = 50_000;

/// The global section, with the zero at its end.
pub(super) fn with_zero(section: &[u8]) -> Result<GlobalSection, BinaryReaderError> {
    let mut reader = BinaryReader::new(section, 0);
    let mut globals = GlobalSection::new();
    for _ in 0..reader.read_var_u32()? {
        let start = reader.original_position();
        reader.read::<wasmparser::Global>()?;
        globals.raw(&section[start..reader.original_position()]);
    }
    let of_type = GlobalType {
        val_type: ValType::I32,
        mutable: true,
        shared: false,
    };
    globals.global(of_type, &ConstExpr::i32_const(0));
    Ok(globals)
}

/// `zero` is the index of the global.
pub(super) fn isolate(function: &mut Function, zero: u32) {
    let operators = &function.operators;
    let has_calls = (0..operators.len()).any(|index| is_call(&operators[index..]));
    if !has_calls || 2 * function.locals.len() > MAX_LOCALS {
        return;
    }
    let mut twins = BTreeMap::new();
    for span in innermost_without_calls(operators) {
        let (read_first, written) = locals_in(&function.operators[span.clone()]);
        let (mut before, mut after) = (Vec::new(), Vec::new());
        let mut renamed = BTreeMap::new();
        for local in read_first {
            let Some(of_type) = number_type(function.locals[local as usize]) else {
                continue;
            };
            if !written.contains(&local) {
                let twin = *(twins.entry(local)).or_insert_with(|| function.add_local(of_type));
                copy(&mut before, of_type, local, twin, zero);
                renamed.insert(local, twin);
            } else if !matches!(of_type, ValType::I32 | ValType::I64) {
                // A running sum, say. Integers that change are mostly the loop's own counters.
                copy(&mut before, of_type, local, local, zero);
                copy(&mut after, of_type, local, local, zero);
            }
        }
        function.insert_before(span.start, before);
        function.insert_before(span.end, after);
        for index in span {
            if let Operator::LocalGet { local_index } = function.operators[index]
                && let Some(twin) = renamed.get(&local_index)
            {
                let mut code = Vec::new();
                InstructionSink::new(&mut code).local_get(*twin);
                function.replace(index, code);
            }
        }
    }
}

/// Whether `operators` starts with a call that a value can outlive.
fn is_call(operators: &[Operator]) -> bool {
    match operators {
        // A failed assertion's, say.
        [Operator::Call { .. }, Operator::Unreachable, ..] => false,
        [Operator::Call { .. } | Operator::CallIndirect { .. }, ..] => true,
        // These call the host.
        [
            Operator::MemoryCopy { .. } | Operator::MemoryFill { .. },
            ..,
        ] => true,
        _ => false,
    }
}

/// Each from its `loop` to its `end`.
fn innermost_without_calls(operators: &[Operator]) -> Vec<Range<usize>> {
    let (mut open, mut loops) = (Vec::new(), Vec::new());
    // The latest `loop`, until a call spoils it.
    let mut candidate = None;
    for (index, operator) in operators.iter().enumerate() {
        match operator {
            Operator::Block { .. } | Operator::If { .. } | Operator::TryTable { .. } => {
                open.push(index);
            }
            Operator::Loop { .. } => {
                open.push(index);
                candidate = Some(index);
            }
            Operator::End => {
                let start = open.pop().filter(|start| Some(*start) == candidate);
                loops.extend(start.map(|start| start..index + 1));
            }
            _ if is_call(&operators[index..]) => candidate = None,
            _ => {}
        }
    }
    loops
}

/// The locals that are read before any write, and those that are written.
fn locals_in(operators: &[Operator]) -> (BTreeSet<u32>, BTreeSet<u32>) {
    let (mut read_first, mut written) = (BTreeSet::new(), BTreeSet::new());
    for operator in operators {
        match *operator {
            Operator::LocalGet { local_index } if !written.contains(&local_index) => {
                read_first.insert(local_index);
            }
            Operator::LocalSet { local_index } | Operator::LocalTee { local_index } => {
                written.insert(local_index);
            }
            _ => {}
        }
    }
    (read_first, written)
}

fn number_type(of_type: wasmparser::ValType) -> Option<ValType> {
    match of_type {
        wasmparser::ValType::I32 => Some(ValType::I32),
        wasmparser::ValType::I64 => Some(ValType::I64),
        wasmparser::ValType::F32 => Some(ValType::F32),
        wasmparser::ValType::F64 => Some(ValType::F64),
        wasmparser::ValType::V128 => Some(ValType::V128),
        wasmparser::ValType::Ref(_) => None,
    }
}

/// Floating-point arithmetic could change a NaN's bits, so every copy is bitwise.
fn copy(code: &mut Vec<u8>, of_type: ValType, from: u32, to: u32, zero: u32) {
    let mut code = InstructionSink::new(code);
    code.global_get(zero);
    match of_type {
        ValType::I32 => code.local_get(from).i32_xor(),
        ValType::I64 => code.i64_extend_i32_u().local_get(from).i64_xor(),
        ValType::F32 => (code.i32x4_splat().local_get(from).f32x4_splat())
            .v128_or()
            .f32x4_extract_lane(0),
        ValType::F64 => (code.i32x4_splat().local_get(from).f64x2_splat())
            .v128_or()
            .f64x2_extract_lane(0),
        _ => code.i32x4_splat().local_get(from).v128_or(),
    }
    .local_set(to);
}
