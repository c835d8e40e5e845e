//! The C functions that Fortran calls, one for each row of the table.

use super::{SENTINELS, callbacks, functions};
use crate::functions::Function;

/// Routines whose Fortran arguments do not follow from C's, and which `bindings.c.in` spells out.
const HANDWRITTEN: [&str; 5] = [
    "MPI_Buffer_detach",
    "MPI_Info_get",
    "MPI_Init",
    "MPI_Init_thread",
    "MPI_Pcontrol",
];

/// C source that defines `mpi_send_`, `pmpi_send_` and the rest, as f2c calls them.
///
/// It includes `callback.h`, from the C runtime.
pub fn fortran_bindings() -> String {
    let sentinels: String = SENTINELS
        .iter()
        .map(|(name, words)| format!("    int {}[{words}];\n", name[4..].to_lowercase()))
        .collect();
    let callbacks: String = callbacks()
        .map(|callback| {
            let kinds = ["NULL_COPY_FN", "DUP_FN", "NULL_DELETE_FN", "FN_NULL"];
            let kind = kinds.iter().find(|kind| callback.name.ends_with(*kind));
            let name = callback.name.to_lowercase();
            format!("DEFINE_{}({name}_)\n", kind.unwrap_or(&callback.name))
        })
        .collect();
    let routines: String = functions()
        .map(|function| {
            let name = function.name.to_lowercase();
            let definition = match HANDWRITTEN.contains(&function.name.as_str()) {
                true => String::new(),
                false => define(function),
            };
            format!("{definition}PROFILED({name}_)\n\n")
        })
        .collect();
    include_str!("bindings.c.in")
        .replace("@SENTINELS@\n", &sentinels)
        .replace("@CALLBACKS@\n", &callbacks)
        .replace("@ROUTINES@\n", &routines)
}

/// One routine in the making.
#[derive(Default)]
struct Routine {
    params: Vec<String>,
    /// The length of each string, which Fortran passes after all else.
    lengths: Vec<String>,
    before: String,
    arguments: Vec<String>,
    after: String,
}

fn define(function: &Function) -> String {
    let Function { name, result, .. } = function;
    let mut routine = Routine::default();
    for (index, c_type) in function.params.iter().enumerate() {
        routine.add(name, c_type, &format!("a{index}"));
    }
    routine.after += match name.as_str() {
        "MPI_Waitany" | "MPI_Testany" => "    count_from_one(a2, 1, *error);\n",
        "MPI_Waitsome" | "MPI_Testsome" => "    count_from_one(a3, *(int *)a2, *error);\n",
        "MPI_Attr_get" | "MPI_Comm_get_attr" | "MPI_Win_get_attr" => {
            "    if (!*error && *(int *)a3)\n        follow_if_predefined(*a1, a2);\n"
        }
        _ => "",
    };
    let call = format!("{name}({})", routine.arguments.join(", "));
    let body = if result == "int" {
        routine.params.push("int *error".to_owned());
        let Routine { before, after, .. } = &routine;
        format!("{before}    *error = {call};\n{after}    return 0;\n")
    } else {
        format!("    return {call};\n")
    };
    let mut params = [routine.params, routine.lengths].concat().join(", ");
    if params.is_empty() {
        params += "void";
    }
    format!(
        "{result} p{}_({params}) {{\n{body}}}\n",
        name.to_lowercase()
    )
}

impl Routine {
    fn add(&mut self, function: &str, c_type: &str, name: &str) {
        // These keep an integer for the user where C keeps a pointer.
        let keeps_value = [
            "_set_attr",
            "Attr_put",
            "_keyval",
            "Keyval_create",
            "_datarep",
        ]
        .iter()
        .any(|end| function.ends_with(end));
        let (param, argument) = match c_type.trim_start_matches("const ") {
            "void*" if keeps_value => ("void **", format!("*{name}")),
            "void*" => ("void *", format!("buffer({name})")),
            "MPI_Status*" => ("void *", format!("status({name})")),
            "int[]" if function.starts_with("MPI_Dist_graph") => {
                ("void *", format!("weights({name})"))
            }
            "char*" | "char[]" => ("char *", self.add_string(function, c_type, name)),
            // The arguments of programs to spawn, which is left out.
            "char*[]" | "char**[]" => ("void *", "NULL".to_owned()),
            callback if callback.ends_with("_function*") => {
                ("subroutine *", format!("callback({name})"))
            }
            pointer if pointer.ends_with(['*', ']']) => ("void *", name.to_owned()),
            value => (&*format!("{value} *"), format!("*{name}")),
        };
        self.params.push(format!("{param}{name}"));
        self.arguments.push(argument);
    }

    /// Gives the name of the copy that C sees.
    fn add_string(&mut self, function: &str, c_type: &str, name: &str) -> String {
        self.lengths.push(format!("int {name}_length"));
        if !c_type.starts_with("const") {
            self.before += &format!("    STRING_OUT({name});\n");
            self.after += &format!("    if (!*error)\n        PAD({name});\n");
        } else if function.starts_with("MPI_Info_") {
            self.before += &format!("    SKIP_BLANKS({name});\n    STRING_IN({name});\n");
        } else {
            self.before += &format!("    STRING_IN({name});\n");
        }
        format!("{name}_text")
    }
}
