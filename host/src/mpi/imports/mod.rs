//! Gives each function of the `mpi` module its implementation.

/// Each row has imports and their function, which becomes them in the way that `$form` names.
macro_rules! define {
    ($linker:ident, $form:ident; $($($name:ident),+ => $function:expr;)*) => {
        $($($crate::mpi::imports::forms::Body::$form($function, $linker, stringify!($name))?;)+)*
    };
}

mod forms;
mod messages;
mod objects;
mod storage;

use gangway_abi::{Support, mpi_functions, mpi_imports};
use wasmtime::Linker;

use super::{environment, left_out};
use crate::sandbox::Guest;

const MODULE: &str = "mpi";

pub(crate) fn add_to_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    messages::add_to_linker(linker)?;
    objects::add_to_linker(linker)?;
    storage::add_to_linker(linker)?;
    linker.func_wrap(MODULE, "MPI_Wtime", environment::wtime)?;
    linker.func_wrap(MODULE, "MPI_Wtick", || environment::TICK)?;
    linker.func_wrap(MODULE, "MPI_Aint_add", i32::wrapping_add)?;
    linker.func_wrap(MODULE, "MPI_Aint_diff", i32::wrapping_sub)?;
    for (function, import) in mpi_functions().iter().zip(mpi_imports()) {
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
    use wasmtime::Module;

    use super::*;

    fn links(
        name: &str,
        params: &[ValueType],
        results: &[ValueType],
        linker: &Linker<Guest>,
    ) -> bool {
        let list =
            |types: &[ValueType]| types.iter().map(|it| format!(" {it}")).collect::<String>();
        let text = format!(
            r#"(module (import "mpi" "{name}" (func (param{}) (result{}))))"#,
            list(params),
            list(results)
        );
        let module = Module::new(linker.engine(), wat::parse_str(text).unwrap()).unwrap();
        linker.instantiate_pre(&module).is_ok()
    }

    #[test]
    fn the_linker_defines_every_function_of_the_table_with_its_signature() {
        let mut linker = Linker::new(&crate::sandbox::engine(&Default::default()).unwrap());
        add_to_linker(&mut linker).unwrap();
        for import in mpi_imports() {
            assert!(
                links(import.name, &import.params, &import.results, &linker),
                "{import:?}"
            );
        }
    }
}
