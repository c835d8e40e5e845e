//! Gives each function of the `mpi` module its implementation.

/// Each row has imports and their function, which becomes them in the way that `$form` names.
macro_rules! define {
    ($linker:ident, $wanted:ident, $form:ident; $($($name:ident),+ => $function:expr;)*) => {
        $($(if $wanted.remove(stringify!($name)) {
            $crate::mpi::imports::forms::Body::$form($function, $linker, stringify!($name))?;
        })+)*
    };
}

mod forms;
mod messages;
mod objects;
mod storage;

use std::collections::BTreeSet;

use gangway_abi::{Support, mpi_functions, mpi_imports};
use wasmtime::{Linker, Module};

use super::{environment, left_out};
use crate::sandbox::Guest;

const MODULE: &str = "mpi";
/// These cannot fail, and are always defined.
const UNCHECKED: [&str; 4] = ["MPI_Wtime", "MPI_Wtick", "MPI_Aint_add", "MPI_Aint_diff"];

/// What the module that is being linked imports, and has not been given yet.
type Wanted<'a> = BTreeSet<&'a str>;

/// Defines only what `module` imports, since defining all takes longer than a small job runs.
pub(crate) fn add_to_linker(linker: &mut Linker<Guest>, module: &Module) -> wasmtime::Result<()> {
    let ours = module.imports().filter(|import| import.module() == MODULE);
    let mut rest: Wanted = ours.map(|import| import.name()).collect();
    messages::add_to_linker(linker, &mut rest)?;
    objects::add_to_linker(linker, &mut rest)?;
    storage::add_to_linker(linker, &mut rest)?;
    linker.func_wrap(MODULE, "MPI_Wtime", environment::wtime)?;
    linker.func_wrap(MODULE, "MPI_Wtick", || environment::TICK)?;
    linker.func_wrap(MODULE, "MPI_Aint_add", i32::wrapping_add)?;
    linker.func_wrap(MODULE, "MPI_Aint_diff", i32::wrapping_sub)?;
    if rest.iter().all(|name| UNCHECKED.contains(name)) {
        return Ok(());
    }
    let table = mpi_functions().iter().zip(mpi_imports());
    for (function, import) in table.filter(|(_, import)| rest.contains(import.name)) {
        let converts = import.name.ends_with("_c2f") || import.name.ends_with("_f2c");
        if function.support == Support::LeftOut {
            left_out::define(linker, function, &import)?;
        } else if converts && import.params.len() == 1 {
            // A handle is the same integer in C and in Fortran.
            linker.func_wrap(MODULE, import.name, |handle: i32| handle)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use gangway_abi::ValueType;
    use wasmtime::Engine;

    use super::*;

    fn links(name: &str, params: &[ValueType], results: &[ValueType], engine: &Engine) -> bool {
        let list =
            |types: &[ValueType]| types.iter().map(|it| format!(" {it}")).collect::<String>();
        let text = format!(
            r#"(module (import "mpi" "{name}" (func (param{}) (result{}))))"#,
            list(params),
            list(results)
        );
        let module = Module::new(engine, wat::parse_str(text).unwrap()).unwrap();
        let mut linker = Linker::new(engine);
        add_to_linker(&mut linker, &module).unwrap();
        linker.instantiate_pre(&module).is_ok()
    }

    #[test]
    fn the_linker_defines_every_function_of_the_table_with_its_signature() {
        let engine = crate::sandbox::engine(&Default::default()).unwrap();
        for import in mpi_imports() {
            assert!(
                links(import.name, &import.params, &import.results, &engine),
                "{import:?}"
            );
        }
    }
}
