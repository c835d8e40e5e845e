//! `gangway unbook`.

use std::process::ExitCode;

use gangway_wire::protocol::AdminRequest;

use crate::{cluster, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The booking, as `gangway book` lists it
    name: String,
}

pub async fn run(Args { name }: Args) -> anyhow::Result<ExitCode> {
    cluster::change_as_admin(AdminRequest::Unbook(name.clone())).await?;
    terminal::say(format_args!("the booking {name} is removed"));
    Ok(ExitCode::SUCCESS)
}
