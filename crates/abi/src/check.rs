//! Refuses a file that could not run, before anything is queued or compiled.

use std::fmt::Display;

use wasmparser::{
    BinaryReaderError, FuncType, Parser, Payload, Validator, WasmFeatures,
    types::{EntityType, TypesRef},
};

use crate::blas;
use crate::imports::{Import, blas_imports, gangway_imports, mpi_imports, wasi_imports};

/// The largest module that Gangway accepts.
pub const MAX_MODULE_BYTES: u64 = 256 << 20;

/// How many imports an error lists before it counts the rest.
const MAX_LISTED: usize = 20;

/// Why a file cannot run. Each message reads on from the file's name and a colon.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ModuleError {
    #[error("the file is empty; build it again with `gangway cc`")]
    Empty,
    #[error(
        "this is a native executable ({format}), and Gangway runs only WebAssembly; \
         rebuild it from source with `gangway cc`"
    )]
    Native { format: &'static str },
    #[error("this is a script, not a WebAssembly module; name a program built with `gangway cc`")]
    Script,
    #[error("this is not a WebAssembly module; compile the program with `gangway cc` first")]
    NotWasm,
    #[error("this is a WebAssembly object file, not a program; link it with `gangway cc`")]
    Object,
    #[error(
        "this is a WebAssembly component, and Gangway runs core modules; \
         build it for wasm32-wasip1"
    )]
    Component,
    #[error("the WebAssembly is invalid or truncated ({cause}); build or copy it again")]
    Invalid { cause: String },
    #[error(
        "the module has {bytes} bytes, over the limit of {} MiB; \
         build it without -g, or read its data from a file",
        MAX_MODULE_BYTES >> 20
    )]
    TooLarge { bytes: u64 },
    #[error(
        "the module has imports that Gangway does not offer: {}; \
         build it with `gangway cc` or the Rust SDK",
        list(.0, ", ")
    )]
    UnknownImports(Vec<String>),
    #[error(
        "the module has imports of the wrong type: {}; build it against Gangway's mpi.h",
        list(.0, "; ")
    )]
    MistypedImports(Vec<String>),
    #[error(
        "the module exports no `_start` function without parameters or results; \
         build it as a program with a `main`, not as a library"
    )]
    NoStart,
    #[error(
        "the module exports no unshared 32-bit `memory`; \
         build it with `gangway cc`, or for wasm32-wasip1"
    )]
    NoMemory,
}

impl From<BinaryReaderError> for ModuleError {
    fn from(error: BinaryReaderError) -> Self {
        // Some of the parser's messages span lines.
        let cause = error
            .to_string()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        Self::Invalid { cause }
    }
}

fn list(items: &[String], separator: &str) -> String {
    let shown = items[..items.len().min(MAX_LISTED)].join(separator);
    match items.len().saturating_sub(MAX_LISTED) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// What a module asks of the nodes that run it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    /// The bytes of memory that each rank starts with.
    pub first_memory: u64,
    /// Whether it calls the host's BLAS.
    pub blas: bool,
}

/// Checks that `bytes` is a program whose every import Gangway offers.
///
/// It leaves function bodies to the compiler, so it is quick even for a large module.
pub fn check_module(bytes: &[u8]) -> Result<Needs, ModuleError> {
    check_format(bytes)?;
    let mut validator = Validator::new_with_features(WasmFeatures::all());
    let mut needs = Needs::default();
    for payload in Parser::new(0).parse_all(bytes) {
        match payload? {
            Payload::CustomSection(section) if section.name() == "linking" => {
                return Err(ModuleError::Object);
            }
            Payload::End(offset) => {
                let types = validator.end(offset)?;
                check_imports(types.as_ref())?;
                let mut imports = types.as_ref().core_imports().into_iter().flatten();
                needs = Needs {
                    first_memory: check_exports(types.as_ref())?,
                    blas: imports.any(|(module, ..)| module == blas::MODULE),
                };
            }
            other => drop(validator.payload(&other)?),
        }
    }
    Ok(needs)
}

fn check_format(bytes: &[u8]) -> Result<(), ModuleError> {
    let native = |format| Err(ModuleError::Native { format });
    match bytes {
        [] => Err(ModuleError::Empty),
        [0x7f, b'E', b'L', b'F', ..] => native("ELF"),
        [0xce | 0xcf, 0xfa, 0xed, 0xfe, ..] | [0xca, 0xfe, 0xba, 0xbe, ..] => native("Mach-O"),
        [b'M', b'Z', ..] => native("PE"),
        [b'#', b'!', ..] => Err(ModuleError::Script),
        [0, b'a', b's', b'm', _, _, 1, 0, ..] => Err(ModuleError::Component),
        [0, b'a', b's', b'm', ..] => match bytes.len() as u64 {
            bytes if bytes > MAX_MODULE_BYTES => Err(ModuleError::TooLarge { bytes }),
            _ => Ok(()),
        },
        _ => Err(ModuleError::NotWasm),
    }
}

fn check_imports(types: TypesRef<'_>) -> Result<(), ModuleError> {
    let offered: Vec<Import> = [
        mpi_imports(),
        blas_imports(),
        wasi_imports(),
        gangway_imports(),
    ]
    .concat();
    let (mut unknown, mut mistyped) = (Vec::new(), Vec::new());
    for (module, name, entity) in types.core_imports().into_iter().flatten() {
        // The names come from the file, and end up on a terminal.
        let label = || format!("{:.100}.{:.100}", escaped(module), escaped(name));
        let Some(import) = offered
            .iter()
            .find(|i| i.module == module && i.name == name)
        else {
            unknown.push(label());
            continue;
        };
        let expected = signature(&import.params, &import.results);
        let found = match function_type(&types, entity) {
            Some(function) => signature(function.params(), function.results()),
            None => "not a function".to_owned(),
        };
        if found != expected {
            mistyped.push(format!("{} is {found}, but must be {expected}", label()));
        }
    }
    if !unknown.is_empty() {
        return Err(ModuleError::UnknownImports(unknown));
    }
    if !mistyped.is_empty() {
        return Err(ModuleError::MistypedImports(mistyped));
    }
    Ok(())
}

fn check_exports(types: TypesRef<'_>) -> Result<u64, ModuleError> {
    let export = |wanted| {
        let (_, entity) = types.core_exports()?.find(|(name, _)| *name == wanted)?;
        Some(entity)
    };
    match export("_start").and_then(|entity| function_type(&types, entity)) {
        Some(start) if start.params().is_empty() && start.results().is_empty() => {}
        _ => return Err(ModuleError::NoStart),
    }
    match export("memory") {
        Some(EntityType::Memory(memory)) if !memory.memory64 && !memory.shared => {
            Ok(memory.initial << memory.page_size_log2.unwrap_or(16))
        }
        _ => Err(ModuleError::NoMemory),
    }
}

fn function_type<'a>(types: &'a TypesRef<'_>, entity: EntityType) -> Option<&'a FuncType> {
    match entity {
        // The validator has checked that a function's type is a function type.
        EntityType::Func(id) => Some(types[id].unwrap_func()),
        _ => None,
    }
}

fn signature<T: Display>(params: &[T], results: &[T]) -> String {
    let join = |types: &[T]| {
        types
            .iter()
            .map(T::to_string)
            .collect::<Vec<_>>()
            .join(", ")
    };
    format!("({}) -> ({})", join(params), join(results))
}

fn escaped(name: &str) -> String {
    name.escape_debug().to_string()
}
