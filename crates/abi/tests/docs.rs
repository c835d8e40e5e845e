//! The manual against the table of functions.

use std::collections::BTreeSet;

#[test]
fn the_manual_lists_exactly_the_functions_on_offer() {
    let manual = include_str!("../../../docs/c.md");
    let section = manual
        .split("\n## ")
        .find(|section| section.starts_with("MPI functions"))
        .unwrap();
    let listed: BTreeSet<String> = section
        .lines()
        .filter(|line| line.starts_with('|'))
        .skip(1)
        .flat_map(|row| row.split('`').skip(1).step_by(2))
        .map(|name| format!("MPI_{name}"))
        .collect();
    let offered = gangway_abi::mpi_imports()
        .iter()
        .map(|import| import.name.to_owned())
        .collect();
    assert_eq!(listed, offered);
}
