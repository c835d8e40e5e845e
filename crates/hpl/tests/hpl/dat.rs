//! HPL.dat as people save it, and as they get it wrong.

use gangway_hpl::dat::{self, Dat, Destination};
use gangway_wire::hpl::Factorisation::{Crout, Left, Right};
use gangway_wire::hpl::{Input, Mapping, Shape, Threshold, Topology};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const FILE: &str = "\
A title\n2 lines of it\nreport.txt  name\n8 device\n3 # of Ns\n100 200 300 Ns\n1\n32 64 NBs\n1 PMAP\n\
2 grids\n1 2 Ps\n4 3 Qs\n16.0 threshold\n3\n0 1 7 PFACTs\n1\n4\n1\n2\n1\n1\n2\n4 9 BCASTs\n1\n0\n\
2\n64\n0\n0\n1\n8 ALIGN\n";

fn expected() -> Dat {
    let input = Input {
        sizes: vec![100, 200, 300],
        blocks: vec![32],
        mapping: Mapping::ColumnMajor,
        shapes: vec![Shape { p: 1, q: 4 }, Shape { p: 2, q: 3 }],
        threshold: Threshold(16.0),
        bases: vec![Left, Crout, Right],
        min_columns: vec![4],
        divisions: vec![2],
        recursives: vec![Crout],
        broadcasts: vec![Topology::Long, Topology::ModifiedRing],
        depths: vec![0],
    };
    let destination = Destination::File("report.txt".into());
    Dat { input, destination }
}

fn with_line(number: usize, line: &str) -> String {
    let mut lines: Vec<_> = FILE.lines().collect();
    lines[number - 1] = line;
    lines.join("\n")
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    for text in [
        FILE.into(),
        format!("\u{feff}{}", FILE.replace('\n', "\r\n")),
        FILE.replace('\n', "\r"),
        FILE.replace(' ', " \t  "),
        FILE.replace('\n', " \n\n  "),
        format!("\n{FILE}##### more\n0 PTRANS\n"),
        FILE.replace("A title\n2 lines of it", "\n"),
        with_line(2, ""),
        with_line(7, "# a remark\n1#NB"),
    ] {
        assert_eq!(dat::parse(text.as_bytes()), Ok(expected()), "{text:?}");
    }
}

#[test]
fn what_is_written_is_read_back() {
    let input = expected().input;
    let text = dat::write(&input);
    assert_eq!(text.lines().count(), 31);
    assert_eq!(dat::parse(text.as_bytes()).unwrap().input, input);
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (text, error) in [
        (
            with_line(6, "100 200 Ns"),
            "6: expected 3 values of N, and found 2 before Ns",
        ),
        (
            with_line(6, "100"),
            "6: expected 3 values of N, and found 1 before the end",
        ),
        (
            with_line(8, "1e3"),
            "8: expected a whole number for NB, and found 1e3",
        ),
        (with_line(8, "0"), "8: NB is 0, and must be from 1 to 16384"),
        (
            with_line(5, "21"),
            "5: the count of Ns is 21, and must be from 1 to 20",
        ),
        (
            with_line(4, "stdout"),
            "4: expected a whole number for the output device",
        ),
        (
            with_line(13, "nan"),
            "13: expected a number for the threshold",
        ),
        (
            FILE.replace("0\n0\n1\n8 ALIGN\n", ""),
            "28: the file ends before L1",
        ),
        (
            with_line(5, "  # of Ns"),
            "5: expected a whole number for the count of Ns",
        ),
        (String::new(), "1: the file ends before"),
        (FILE.replace("", "\0"), "1: this is binary or UTF-16"),
    ] {
        let found = dat::parse(text.as_bytes()).unwrap_err().to_string();
        assert!(found.starts_with(error), "{found}");
    }
}

#[test]
fn tests_come_in_hpls_order() {
    let input = expected().input;
    let tests: Vec<_> = input.problems().collect();
    assert_eq!(tests.len(), 2 * 3 * 2 * 3);
    let key = |at: usize| {
        (
            tests[at].shape.p,
            tests[at].size,
            tests[at].variant.broadcast,
            tests[at].variant.base,
        )
    };
    assert_eq!(key(1), (1, 100, Topology::Long, Crout));
    assert_eq!(key(3), (1, 100, Topology::ModifiedRing, Left));
    assert_eq!(key(6), (1, 200, Topology::Long, Left));
    assert_eq!(key(18), (2, 100, Topology::Long, Left));
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(0x646174),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn whatever_is_read_can_be_sized(line in 1..=31usize, text in "([-0-9 #.e]{0,24}|[0-9]{1,9} [0-9]{1,9} 1)") {
        if let Ok(Dat { input, .. }) = dat::parse(with_line(line, &text).as_bytes()) {
            let tests = gangway_wire::hpl::Tests::Listed(Box::new(input));
            prop_assert!(gangway_hpl::memory_needed(&tests, 6, 1, false).host.0 > 0);
        }
    }
}
