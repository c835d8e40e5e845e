//! The table of MPI functions, read from `functions.txt`.

use std::sync::LazyLock;

/// The C prototype of one MPI function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// Such as `MPI_Send`.
    pub name: String,
    /// The C type of the result.
    pub result: String,
    /// The C type of each parameter; `...` for a variable list.
    pub params: Vec<String>,
    /// Whether the host implements it. The others are declared, and fail at link time.
    pub offered: bool,
}

/// Every C function of MPI 3.1, offered or not.
pub fn mpi_functions() -> &'static [Function] {
    static TABLE: LazyLock<Vec<Function>> = LazyLock::new(|| {
        include_str!("functions.txt")
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .map(|line| parse(line).unwrap_or_else(|| panic!("bad row in functions.txt: {line}")))
            .collect()
    });
    &TABLE
}

fn parse(row: &str) -> Option<Function> {
    let (mark, prototype) = row.split_once(' ')?;
    let (result, rest) = prototype.split_once(' ')?;
    let (name, params) = rest.strip_suffix(')')?.split_once('(')?;
    Some(Function {
        name: format!("MPI_{name}"),
        result: with_prefix(result),
        params: params
            .split(", ")
            .filter(|param| *param != "void")
            .map(with_prefix)
            .collect(),
        offered: mark == "+",
    })
}

/// In the table, MPI's types are the words that begin with a capital.
fn with_prefix(c_type: &str) -> String {
    match c_type.find(|letter: char| letter.is_ascii_uppercase()) {
        Some(start) => format!("{}MPI_{}", &c_type[..start], &c_type[start..]),
        None => c_type.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    #[test]
    fn a_row_becomes_a_c_prototype() {
        let function = parse("- Aint Example(const Status*, int[][3], Comm)").unwrap();
        assert_eq!(function.name, "MPI_Example");
        assert_eq!(function.result, "MPI_Aint");
        assert_eq!(
            function.params,
            ["const MPI_Status*", "int[][3]", "MPI_Comm"]
        );
        assert!(!function.offered);
    }

    #[test]
    fn no_function_is_listed_twice() {
        let names: HashSet<_> = mpi_functions().iter().map(|f| &f.name).collect();
        assert_eq!(names.len(), mpi_functions().len());
    }
}
