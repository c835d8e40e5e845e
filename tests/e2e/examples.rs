//! The programs in `examples/`, each on one node and on two.

use std::collections::BTreeSet;

use crate::harness::{c_module, run};
use crate::rust_sdk::rust_module;

fn assert_greets_from_each_node(module: &str, language: &str) {
    for nodes in [1, 2] {
        let ran = run(&["-N", &nodes.to_string(), "-n", "4", module]).success();
        let lines = ran.sorted_lines();
        let (greetings, names): (Vec<_>, BTreeSet<_>) = lines
            .iter()
            .map(|line| line.split_once(" on ").unwrap())
            .unzip();
        assert_eq!(
            greetings,
            [0, 1, 2, 3].map(|rank| format!("Hello from {language}, rank {rank} of 4"))
        );
        assert_eq!(names.len(), nodes, "{names:?}");
    }
}

#[test]
fn hello_in_c_greets_from_every_rank() {
    assert_greets_from_each_node(&c_module(include_str!("../../examples/hello.c")), "C");
}

#[test]
fn hello_in_rust_greets_from_every_rank() {
    assert_greets_from_each_node(&rust_module("hello"), "Rust");
}

/// The sum of the bits of every cell, from a sequential version of the stencil.
fn heat_checksum(side: usize, steps: usize) -> u64 {
    let mut plate = vec![vec![0.0_f64; side + 2]; side + 2];
    plate[0].fill(100.0);
    for _ in 0..steps {
        let old = plate.clone();
        for i in 1..=side {
            for j in 1..=side {
                plate[i][j] =
                    0.25 * (old[i - 1][j] + old[i + 1][j] + old[i][j - 1] + old[i][j + 1]);
            }
        }
    }
    plate[1..]
        .iter()
        .flatten()
        .fold(0, |sum, cell| sum.wrapping_add(cell.to_bits()))
}

#[test]
fn heat_matches_a_sequential_stencil_to_the_bit() {
    let heat = c_module(include_str!("../../examples/heat.c"));
    let ending = format!("checksum {:016x}\n", heat_checksum(37, 100));
    for (nodes, ranks) in [("1", "1"), ("1", "4"), ("2", "3"), ("2", "6")] {
        let ran = run(&["-N", nodes, "-n", ranks, &heat, "37", "100"]).success();
        assert!(
            ran.stdout.ends_with(&ending),
            "{ranks} ranks: {}",
            ran.stdout
        );
    }
}

#[test]
fn sample_sort_orders_all_keys_even_if_ranks_outnumber_them() {
    let sort = rust_module("sample_sort");
    for (nodes, ranks, total) in [("1", "4", 200_000), ("2", "5", 200_000), ("2", "5", 3)] {
        let keys = (1..=total).map(|index: u64| index.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let (least, greatest) = (keys.clone().min().unwrap(), keys.max().unwrap());
        let ran = run(&["-N", nodes, "-n", ranks, &sort, &total.to_string()]).success();
        assert_eq!(
            ran.stdout,
            format!("sorted {total} keys, from {least} to {greatest}\n")
        );
    }
}

#[test]
fn summa_finds_the_greatest_cell_of_a_product_on_any_grid() {
    let cell = |i: usize, j: usize| ((i * 7 + j * 13 + i * j) % 31) as i64 - 15;
    let product = |(i, j)| (0..48).map(|l| cell(i, l) * cell(l, j)).sum::<i64>();
    let places = (0..48).flat_map(|i| (0..48).map(move |j| (i, j)));
    let (i, j) = places.max_by_key(|&place| product(place)).unwrap();
    let expected = format!("the greatest cell is {} at ({i}, {j})\n", product((i, j)));
    for (nodes, ranks) in [("1", "1"), ("2", "6")] {
        let ran = run(&["-N", nodes, "-n", ranks, &rust_module("summa"), "48"]).success();
        assert_eq!(ran.stdout, expected);
    }
}

#[test]
fn task_farm_counts_the_primes() {
    for nodes in ["1", "2"] {
        let ran = run(&["-N", nodes, "-n", "4", &rust_module("task_farm"), "100000"]).success();
        assert_eq!(ran.stdout, "9592 primes below 100000\n");
    }
}

#[test]
fn task_farm_reports_before_its_walltime() {
    let ran = run(&[
        "-t",
        "0:02",
        "-n",
        "2",
        &rust_module("task_farm"),
        "4000000000",
    ])
    .success();
    assert!(ran.stdout.starts_with("stopped early"), "{}", ran.stdout);
}
