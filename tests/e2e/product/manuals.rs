//! Completions in a real bash, and manual pages in a real man.

use super::shell;
use crate::harness::Workspace;

/// Those that `gangway --help` lists, but for `help` itself.
fn visible_commands(workspace: &Workspace) -> Vec<String> {
    let help = workspace.gangway(&["--help"]).success().stdout;
    let list = help
        .split("Commands:\n")
        .nth(1)
        .unwrap()
        .split("\n\n")
        .next()
        .unwrap();
    let names = list
        .lines()
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let names: Vec<_> = names
        .filter(|name| !["", "help"].contains(name))
        .map(String::from)
        .collect();
    assert!(names.contains(&"c++".into()), "{help}");
    names
}

/// What bash offers at the end of each line.
fn offers(workspace: &Workspace, lines: &[String]) -> Vec<String> {
    let mut script = String::from(
        r#"source <(gangway completions bash)
        function=$(complete -p gangway | sed 's/.*-F \([^ ]*\).*/\1/')
        offer() {
            COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
            "$function" gangway "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
            echo "${COMPREPLY[*]}"
        }
        "#,
    );
    script.extend(lines.iter().map(|line| format!("offer gangway {line}\n")));
    let offered = shell(workspace, &script).success().stdout;
    offered.lines().map(String::from).collect()
}

#[test]
fn bash_completes_every_visible_command_and_no_other() {
    let workspace = Workspace::new();
    let commands = visible_commands(&workspace);
    let first = offers(&workspace, &["''".into()]).remove(0);
    let first = first.split(' ').filter(|word| *word != "help");
    assert_eq!(Vec::from_iter(first), commands);

    // With nothing on offer, bash completes the name of a file.
    assert_eq!(offers(&workspace, &["c++ ''".into()]), [""]);

    let lines = Vec::from_iter(commands.iter().map(|name| format!("{name} --hel")));
    assert_eq!(offers(&workspace, &lines), vec!["--help"; commands.len()]);
    let lines = ["run --ntasks-p", "check-gpu --dev", "nodes dr", "doctor bl"].map(String::from);
    assert_eq!(
        offers(&workspace, &lines),
        ["--ntasks-per-node", "--device", "drain", "blas"]
    );
}

#[test]
fn other_shells_get_completions_and_an_unknown_one_is_refused() {
    let workspace = Workspace::new();
    for name in ["zsh", "fish", "elvish", "powershell"] {
        let script = workspace.gangway(&["completions", name]).success().stdout;
        assert!(
            script.contains("c++") && script.contains("ntasks-per-node"),
            "{name}"
        );
        assert!(!script.contains("temporary-node"), "{name}");
    }
    workspace
        .gangway(&["completions", "csh"])
        .exits(2)
        .says("bash");
}

#[test]
fn man_shows_a_page_for_every_visible_command() {
    let workspace = Workspace::with(&[("file", "")]);
    workspace.gangway(&["man", "pages/man1"]).success();
    let has_page = |name: &str| {
        workspace
            .dir()
            .join(format!("pages/man1/gangway-{name}.1"))
            .exists()
    };
    for name in visible_commands(&workspace) {
        assert!(has_page(&name), "{name}");
    }
    assert!(has_page("nodes-drain") && !has_page("sbatch") && !has_page("help"));

    let shown = shell(
        &workspace,
        "LC_ALL=C.UTF-8 MANWIDTH=200 man --warnings -M pages gangway gangway-c++ gangway-run",
    );
    let shown = shown.success();
    assert_eq!(shown.stderr, "");
    for text in [
        "gangway-doctor(1)",
        "gangway c++ [ARGS]...",
        "--ntasks-per-node",
        "124 at the time limit",
    ] {
        assert!(shown.stdout.contains(text), "no {text} in {}", shown.stdout);
    }
    workspace
        .gangway(&["man", "file"])
        .exits(2)
        .says("cannot make file");
}
