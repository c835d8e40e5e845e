//! The one module: it imports every function, and calls whichever its driver names.

use std::sync::LazyLock;

use gangway_abi::{Import, ValueType};

use super::functions::{FUNCTIONS, OWN};

/// Where a thunk finds its arguments, each in eight bytes.
pub const ARGUMENTS: u32 = 64;
/// The event with which `_start` or a callback begins. The other is a call's return.
pub const ENTERED: i32 = 0;

/// For each function, the first that has its signature, whose thunk it shares.
static THUNKS: LazyLock<Vec<usize>> = LazyLock::new(|| {
    let signatures: Vec<_> = FUNCTIONS.iter().map(|it| signature(&it.import)).collect();
    let first = |own| signatures.iter().position(|other| other == own);
    signatures.iter().filter_map(first).collect()
});

/// What the driver answers to have `function` called.
pub fn step(function: usize) -> i32 {
    ((FUNCTIONS.len() + THUNKS[function]) << 16 | function) as i32
}

pub fn build() -> Vec<u8> {
    let mut imports =
        String::from(r#"(import "fuzz" "step" (func $step (param i32 i64) (result i32)))"#);
    let (mut thunks, mut functions, mut their_thunks) = <(String, String, String)>::default();
    for (index, function) in FUNCTIONS.iter().enumerate() {
        let import @ Import { module, name, .. } = &function.import;
        if *module != OWN {
            let signature = signature(import);
            imports += &format!(r#"(import "{module}" "{name}" (func ${name} {signature}))"#);
        }
        if THUNKS[index] == index {
            thunks += &format!("(func $thunk{index} {})", thunk(import));
        }
        functions += &format!(" ${name}");
        their_thunks += &format!(" $thunk{}", THUNKS[index]);
    }
    let fixed = include_str!("puppet.wat");
    let table = format!("(table funcref (elem {functions} {their_thunks}))");
    wat::parse_str(format!("(module {imports} {table} {thunks} {fixed})")).expect("valid text")
}

fn signature(import: &Import) -> String {
    let list = |types: &[ValueType]| types.iter().map(|it| format!(" {it}")).collect::<String>();
    let (params, results) = (list(&import.params), list(&import.results));
    format!("(param{params}) (result{results})")
}

/// Calls a function of this signature, and gives its result if that is an `i32`.
fn thunk(import: &Import) -> String {
    let load = |(index, kind): (u32, &ValueType)| {
        let value = format!("(i64.load (i32.const {}))", ARGUMENTS + 8 * index);
        match kind {
            ValueType::I32 => format!("(i32.wrap_i64 {value})"),
            ValueType::I64 => value,
            real => format!("({real}.convert_i64_s {value})"),
        }
    };
    let arguments: String = (0..).zip(&import.params).map(load).collect();
    let ending = match import.results[..] {
        [ValueType::I32] => "",
        _ => "(return (i32.const 0))",
    };
    let call = format!(
        "(call_indirect {} {arguments} (local.get 0))",
        signature(import)
    );
    format!("(param i32) (result i32) {call} {ending}")
}
