//! `gangway completions`.

use std::process::ExitCode;

use clap::{Command, CommandFactory};
use clap_complete::Shell;

use crate::{Cli, terminal};

const NAME: &str = "gangway";

const AFTER_HELP: &str = "\
For bash, add this to ~/.bashrc: source <(gangway completions bash)

For zsh, add this to ~/.zshrc, after compinit: source <(gangway completions zsh)

For fish, run: gangway completions fish > ~/.config/fish/completions/gangway.fish";

/// The generated function offers options for an empty word, so that bash never gets to files.
const BASH_FILES_FIRST: &str = r#"
_gangway_files_first() {
    _gangway "$@"
    [[ $2 == -* ]] && return
    local word words=()
    for word in "${COMPREPLY[@]}"; do
        [[ $word == -* ]] || words+=("$word")
    done
    COMPREPLY=("${words[@]}")
}
complete -F _gangway_files_first -o bashdefault -o default gangway
"#;

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    /// The shell that will read them
    shell: Shell,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    // Left to write to stdout itself, the generator panics when its reader leaves.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut visible_commands(), NAME, &mut script);
    let script = String::from_utf8_lossy(&script);
    terminal::print(&match args.shell {
        Shell::Bash => format!("{script}{BASH_FILES_FIRST}"),
        // As the first of a list, a word would be completed to any command on PATH.
        Shell::Zsh => script.replace(":_default'", ":_files'"),
        _ => script.into(),
    })?;
    Ok(ExitCode::SUCCESS)
}

/// The generators would offer the hidden ones too.
fn visible_commands() -> Command {
    let all = Cli::command();
    let visible = all.get_subcommands().filter(|it| !it.is_hide_set());
    Command::new(NAME)
        .version(env!("CARGO_PKG_VERSION"))
        .subcommands(visible.cloned())
}
