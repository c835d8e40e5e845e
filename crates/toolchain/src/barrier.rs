//! A guest that needs no compiler, by which to tell whether jobs run.

use gangway_abi::constants::MPI_COMM_WORLD;
use wasm_encoder::ValType::I32;
use wasm_encoder::{
    CodeSection, EntityType, ExportKind, ExportSection, Function, FunctionSection, ImportSection,
    MemorySection, MemoryType, Module, TypeSection,
};

/// Each with its arguments. A call that fails ends the job.
const CALLS: [(&str, &[i32]); 3] = [
    ("MPI_Init", &[0, 0]),
    ("MPI_Barrier", &[MPI_COMM_WORLD]),
    ("MPI_Finalize", &[]),
];

/// A module whose ranks meet at a barrier, and end.
pub fn barrier_module() -> Vec<u8> {
    let (mut types, mut imports) = (TypeSection::new(), ImportSection::new());
    let mut body = Function::new([]);
    for (index, (name, arguments)) in (0..).zip(CALLS) {
        types.ty().function(arguments.iter().map(|_| I32), [I32]);
        imports.import("mpi", name, EntityType::Function(index));
        for &argument in arguments {
            body.instructions().i32_const(argument);
        }
        body.instructions().call(index).drop();
    }
    body.instructions().end();

    // Its type and its function both follow those of the imports.
    let start = imports.len();
    types.ty().function([], []);
    let one_page = MemoryType {
        minimum: 1,
        maximum: None,
        memory64: false,
        shared: false,
        page_size_log2: None,
    };
    let mut exports = ExportSection::new();
    exports.export("memory", ExportKind::Memory, 0);
    exports.export("_start", ExportKind::Func, start);
    let mut module = Module::new();
    module
        .section(&types)
        .section(&imports)
        .section(FunctionSection::new().function(start))
        .section(MemorySection::new().memory(one_page))
        .section(&exports)
        .section(CodeSection::new().function(&body));
    module.finish()
}
