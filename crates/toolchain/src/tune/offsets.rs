//! Moves a small constant from an address's sum into the offset of its load or store.
//!
//! A sum wraps at 4 GiB and an offset does not, so clang keeps the sum unless it knows that it
//! cannot wrap, and in loops it seldom does. Cranelift then spends an instruction on each access.
//! But a sum that wraps is less than its constant, and no data lies that low.

use wasm_encoder::Encode;
use wasmparser::{
    BinaryReader, BinaryReaderError, BlockType, ContType, FrameKind, FuncType, ModuleArity,
    Operator, RefType, SubType,
};

use super::function::Function;

/// The addresses below this are the far end of the stack, where it is about to overflow anyway.
const UNUSED_BELOW: i32 = 1024;

const SIMD_PREFIX: u8 = 0xfd;

/// A value that is the sum of another and a small constant.
#[derive(Clone, Copy)]
struct Sum {
    /// The index of the `i32.add`. The constant's operator is the one before.
    add: usize,
    constant: u32,
}

pub(super) fn fold(function: &mut Function) -> Result<(), BinaryReaderError> {
    // The top of the operand stack, as far down as it is known.
    let mut stack: Vec<Option<Sum>> = Vec::new();
    for index in 0..function.operators.len() {
        let Some((taken, given)) = straight_arity(&function.operators[index]) else {
            stack.clear();
            continue;
        };
        let first = stack.len().checked_sub(taken as usize);
        // An access's first operand is its address.
        if let Some(Sum { add, constant }) = first.and_then(|first| *stack.get(first)?)
            && let Some(access) = further(function.bytes_of(index), constant)?
        {
            function.replace(add - 1, Vec::new());
            function.replace(add, Vec::new());
            function.replace(index, access);
        }
        stack.truncate(first.unwrap_or(0));
        let sum = match function.operators[..=index] {
            [.., Operator::I32Const { value }, Operator::I32Add]
                if (0..UNUSED_BELOW).contains(&value) =>
            {
                Some(Sum {
                    add: index,
                    constant: value as u32,
                })
            }
            _ => None,
        };
        stack.extend(std::iter::repeat_n(sum, given as usize));
    }
    Ok(())
}

/// `operator` with `distance` added to its offset, if it is a load or a store.
fn further(operator: &[u8], distance: u32) -> Result<Option<Vec<u8>>, BinaryReaderError> {
    let mut reader = BinaryReader::new(operator, 0);
    let is_access = match reader.read_u8()? {
        // Those of whole vectors, and of lanes.
        SIMD_PREFIX => matches!(reader.read_var_u32()?, 0..=11 | 84..=93),
        // From `i32.load` to `i64.store32`.
        opcode => matches!(opcode, 0x28..=0x3e),
    };
    if !is_access {
        return Ok(None);
    }
    let _alignment = reader.read_var_u32()?;
    let mut code = operator[..reader.original_position()].to_vec();
    Ok(reader.read_var_u32()?.checked_add(distance).map(|offset| {
        offset.encode(&mut code);
        code.extend(&operator[reader.original_position()..]);
        code
    }))
}

/// How many values `operator` takes and gives. None for calls, branches and the ends of blocks.
fn straight_arity(operator: &Operator) -> Option<(u32, u32)> {
    match operator {
        Operator::Block { .. }
        | Operator::Loop { .. }
        | Operator::If { .. }
        | Operator::TryTable { .. } => None,
        _ => operator.operator_arity(&NoContext),
    }
}

/// Leaves unknown every arity that depends on the module or on the enclosing blocks.
struct NoContext;

impl ModuleArity for NoContext {
    fn sub_type_at(&self, _: u32) -> Option<&SubType> {
        None
    }
    fn tag_type_arity(&self, _: u32) -> Option<(u32, u32)> {
        None
    }
    fn type_index_of_function(&self, _: u32) -> Option<u32> {
        None
    }
    fn func_type_of_cont_type(&self, _: &ContType) -> Option<&FuncType> {
        None
    }
    fn sub_type_of_ref_type(&self, _: &RefType) -> Option<&SubType> {
        None
    }
    fn control_stack_height(&self) -> u32 {
        0
    }
    fn label_block(&self, _: u32) -> Option<(BlockType, FrameKind)> {
        None
    }
}
