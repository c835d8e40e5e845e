//! What the toolchain does for speed must change no result and no backtrace.

use std::fs;
use std::process::Command;

use super::{gangway, output_of};
use crate::harness::Workspace;

/// Whether the module has the `i32x4.splat` of a global, which is how a loop's copies start.
fn is_rewritten(workspace: &Workspace) -> bool {
    let module = fs::read(workspace.dir().join("a.out")).unwrap();
    (module.windows(5)).any(|bytes| matches!(bytes, [0x23, _, 0xfd, 0x11, 0x20]))
}

#[test]
fn unrolled_and_rewritten_loops_give_the_bits_of_a_native_build() {
    let workspace = Workspace::with(&[("p.c", include_str!("../guests/languages/loops.c"))]);
    let native = Command::new("sh")
        .args(["-c", "cc -ffp-contract=off p.c -o native && ./native"])
        .current_dir(workspace.dir())
        .output()
        .unwrap();
    let native = String::from_utf8(native.stdout).unwrap();
    assert_eq!(native.lines().count(), 40);
    for level in ["-O0", "-O2", "-O3"] {
        let output = output_of(&workspace, &format!("cc {level} p.c"), "-n 1");
        assert_eq!(output, native, "{level}");
        assert!(is_rewritten(&workspace));
    }
}

#[test]
fn backtraces_keep_their_lines_and_inlined_functions_after_rewritten_loops() {
    let source = "static inline void put(int *volatile *slots, int i, double value) {
            *slots[i] = value;
        }
        __attribute__((noinline)) double fill(int *volatile *slots, int size, double step) {
            double sum = __builtin_sin(step);
            for (int i = 0; i < size; i++)
                sum = sum * step + i;
            for (int i = 0; i < size; i++)
                put(slots, i, sum += step);
            return sum;
        }";
    let main = "double fill(int *volatile *, int, double);
        int main(int argc, char **argv) {
            int *volatile slots[100];
            for (int i = 0; i < 50 * argc; i++)
                slots[i] = i < 30 ? &argc : (int *)-16;
            return fill(slots, 50, argc);
        }";
    let workspace = Workspace::with(&[("fill.c", source), ("main.c", main)]);
    // Version 5 cannot be followed, so its module is left as the linker made it.
    for (option, rewritten) in [("-g", true), ("-gdwarf-5", false)] {
        gangway(&workspace, &format!("cc -O2 {option} main.c fill.c")).success();
        assert_eq!(is_rewritten(&workspace), rewritten);
        (gangway(&workspace, "run a.out").exits(134))
            .says("put")
            .says("fill.c:2")
            .says("fill.c:9")
            .says("main.c:6");
    }
}

#[test]
fn the_faster_library_functions_are_exact() {
    let source = include_str!("../guests/languages/replacements.c");
    let workspace = Workspace::with(&[("p.c", source)]);
    output_of(&workspace, "cc -O1 -fno-builtin -Wall p.c", "-n 1");
}
