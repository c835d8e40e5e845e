//! Turns a guest's stack into a few readable lines, innermost call first.

use wasmtime::{FrameInfo, WasmBacktrace};

use super::engine::MAX_CAPTURED_FRAMES;

const MAX_LINES: usize = 40;
const MAX_LINE_CHARS: usize = 240;
/// The longest cycle of calls that is folded as recursion.
const MAX_CYCLE: usize = 8;

pub(super) fn lines(trace: &WasmBacktrace) -> Vec<String> {
    let calls: Vec<String> = trace.frames().iter().flat_map(describe).collect();
    let mut lines = fold_recursion(without_rust_runtime(&calls));
    if lines.len() > MAX_LINES {
        let middle = MAX_LINES * 3 / 4..lines.len() - MAX_LINES / 4 + 1;
        let notice = format!("... {} more calls", middle.len());
        lines.splice(middle, [notice]);
    }
    if trace.frames().len() >= MAX_CAPTURED_FRAMES {
        lines.push(format!("... and callers beyond {MAX_CAPTURED_FRAMES} deep"));
    }
    lines
}

/// Takes what [`lines`] gave, and leaves out the file's directory.
pub(super) fn own_call(lines: &[String]) -> Option<String> {
    const FOLDERS: [&str; 5] = [
        "sdk/src/",
        "/rustc/",
        "library/core/",
        "library/std/",
        "library/alloc/",
    ];
    let is_library = |line: &str| match line.rsplit_once(" at ") {
        Some((_, path)) => FOLDERS.iter().any(|it| path.contains(it)),
        None => line.contains("gangway_sdk") || line.starts_with("core::"),
    };
    let is_binding = |line: &str| {
        let name = line.split(' ').next().unwrap_or(line).trim_end_matches('_');
        let name = name.strip_prefix(['p', 'P']).unwrap_or(name);
        let mut functions = gangway_abi::mpi_functions().iter();
        name.starts_with("gangway_") || functions.any(|it| it.name.eq_ignore_ascii_case(name))
    };
    let is_own = |line: &&String| !is_binding(line) && !is_library(line);
    let line = lines.iter().find(is_own)?;
    Some(match line.rsplit_once(" at ") {
        Some((name, path)) => format!("{name} at {}", path.rsplit('/').next().unwrap_or(path)),
        None => line.clone(),
    })
}

/// Whether one of the innermost calls is to a function of this name.
pub(super) fn ends_in(trace: &WasmBacktrace, name: &str) -> bool {
    let innermost = trace.frames().iter().take(8);
    innermost
        .filter_map(|frame| Some(demangle(frame.func_name()?)))
        .any(|path| path.rsplit("::").next() == Some(name))
}

/// One line for the frame's function, after one for each call inlined into it.
fn describe(frame: &FrameInfo) -> Vec<String> {
    let function = match frame.func_name() {
        Some(name) => demangle(name),
        None => format!("function {}", frame.func_index()),
    };
    if frame.symbols().is_empty() {
        return vec![printable(&function)];
    }
    let lines = frame.symbols().iter().map(|symbol| {
        let name = symbol.name().map_or_else(|| function.clone(), demangle);
        printable(&match (symbol.file(), symbol.line()) {
            (Some(file), Some(line)) => format!("{name} at {file}:{line}"),
            (Some(file), None) => format!("{name} at {file}"),
            (None, _) => name,
        })
    });
    lines.collect()
}

fn demangle(name: &str) -> String {
    // What clang calls `main` on WebAssembly.
    if matches!(name, "__main_argc_argv" | "__original_main") {
        return "main".to_owned();
    }
    if let Ok(rust) = rustc_demangle::try_demangle(name) {
        return format!("{rust:#}");
    }
    // Without the prefix, a C function called `f` would be read as the type `float`.
    if name.starts_with("_Z")
        && let Ok(symbol) = cpp_demangle::Symbol::new(name)
        && let Ok(cpp) = symbol.demangle()
    {
        return cpp;
    }
    name.to_owned()
}

/// Names come from the guest and end up on a terminal.
fn printable(line: &str) -> String {
    let visible = |c: char| if c.is_control() { '?' } else { c };
    line.chars().take(MAX_LINE_CHARS).map(visible).collect()
}

/// Leaves out panic machinery and start-up code, at the marks that Rust's own backtraces use.
fn without_rust_runtime(calls: &[String]) -> &[String] {
    let after = |call: &String| call.contains("__rust_end_short_backtrace");
    let before = |call: &String| call.contains("__rust_begin_short_backtrace");
    let calls = &calls[calls.iter().position(after).map_or(0, |at| at + 1)..];
    &calls[..calls.iter().position(before).unwrap_or(calls.len())]
}

fn fold_recursion(mut calls: &[String]) -> Vec<String> {
    let mut lines = Vec::new();
    while !calls.is_empty() {
        let repeats = |length: usize| {
            let cycles = calls.chunks_exact(length);
            cycles
                .take_while(|cycle| *cycle == &calls[..length])
                .count()
        };
        let (length, count) = (1..=MAX_CYCLE)
            .map(|length| (length, repeats(length)))
            .find(|&(_, count)| count > 2)
            .unwrap_or((1, 1));
        lines.extend_from_slice(&calls[..length]);
        match (length, count - 1) {
            (_, 0) => {}
            (1, more) => lines.push(format!("... the call above, {more} more times")),
            (_, more) => lines.push(format!("... the {length} calls above, {more} more times")),
        }
        calls = &calls[length * count..];
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folded(calls: &str) -> Vec<String> {
        fold_recursion(&calls.chars().map(String::from).collect::<Vec<_>>())
    }

    #[test]
    fn direct_and_mutual_recursion_fold() {
        let once = "... the call above, 3 more times";
        assert_eq!(folded("xffffm"), ["x", "f", once, "m"]);
        let twice = "... the 2 calls above, 2 more times";
        assert_eq!(folded("abababm"), ["a", "b", twice, "m"]);
        assert_eq!(folded("ffm"), ["f", "f", "m"]);
    }

    #[test]
    fn a_panic_shows_the_programs_own_calls() {
        let calls = [
            "abort",
            "std::__rust_end_short_backtrace",
            "app::main",
            "std::__rust_begin_short_backtrace",
            "_start",
        ];
        let calls = calls.map(String::from);
        assert_eq!(without_rust_runtime(&calls), ["app::main"]);
    }

    #[test]
    fn a_place_is_the_innermost_call_outside_the_bindings() {
        let place = |lines: &[&str]| own_call(&Vec::from_iter(lines.iter().map(|&it| it.into())));
        let rust = [
            "barrier at /job/sdk/src/collective.rs:46",
            "main at /job/src/main.rs:7",
        ];
        assert_eq!(place(&rust).unwrap(), "main at main.rs:7");
        let own = [
            "mpi_recv_",
            "core::exchange() at /a/p.cpp:6",
            "main at /a/p.cpp:9",
        ];
        assert_eq!(place(&own).unwrap(), "core::exchange() at p.cpp:6");
    }

    #[test]
    fn names_cannot_steer_a_terminal() {
        assert_eq!(printable("a\x1b[2J\nb"), "a?[2J?b");
    }
}
