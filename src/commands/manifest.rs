//! `gangway manifest`.

use std::process::ExitCode;

use crate::volcano::{self, Request, Settings};
use crate::{keys, terminal};

const AFTER_HELP: &str = "\
The manifest holds a new secret, so pass it straight on:

  gangway manifest volcano --image IMAGE run -N 2 -n 8 hello.wasm | kubectl create -f -
  kubectl logs -f gangway-head-0";

#[derive(clap::Subcommand)]
pub enum Format {
    /// A Volcano Job, with a pod for each node
    #[command(after_help = AFTER_HELP)]
    Volcano {
        #[command(flatten)]
        settings: Settings,
        /// What the pods are to do: `run` or `hpl`, with its flags and arguments
        #[arg(value_names = ["run|hpl", "ARGS"], required = true, num_args = 1.., trailing_var_arg = true)]
        command: Vec<String>,
    },
}

pub fn run(Format::Volcano { settings, command }: Format) -> anyhow::Result<ExitCode> {
    let request = Request::of(command, settings.claim.is_some())?;
    let manifest = volcano::manifest(&settings, &request, &keys::new_secret()?);
    terminal::print_json(&manifest)?;
    Ok(ExitCode::SUCCESS)
}
