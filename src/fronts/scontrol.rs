//! `scontrol`.

use std::process::ExitCode;

use gangway_wire::hostlist;

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = ["show"])]
    verb: String,
    #[arg(value_parser = ["hostnames"])]
    entity: String,
    list: String,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    for name in hostlist::expand(&args.list)? {
        println!("{}", gangway_wire::text::escape(&name));
    }
    Ok(ExitCode::SUCCESS)
}
