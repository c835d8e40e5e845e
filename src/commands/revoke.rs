//! `gangway revoke`.

use std::process::ExitCode;

use gangway_wire::protocol::AdminRequest;

use crate::{cluster, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The user or node, as `gangway members` lists it
    name: String,
}

pub async fn run(Args { name }: Args) -> anyhow::Result<ExitCode> {
    cluster::change_as_admin(AdminRequest::Revoke(name.clone())).await?;
    terminal::say(format_args!("{name} is shut out"));
    Ok(ExitCode::SUCCESS)
}
