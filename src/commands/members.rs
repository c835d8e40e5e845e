//! `gangway members`.

use std::process::ExitCode;

use anyhow::bail;
use gangway_client::ClientError;
use gangway_wire::member::Member;
use gangway_wire::protocol::{AdminRequest, Reply};
use serde_json::json;

use crate::{cluster, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Reply::Members(members) = cluster::ask_as_admin(AdminRequest::Members).await? else {
        bail!(ClientError::out_of_turn());
    };
    let rows = (members.into_iter())
        .map(|Member { name, role, key }| [name, role.to_string(), key.to_string()]);
    if args.json {
        let objects =
            rows.map(|[name, role, key]| json!({ "name": name, "role": role, "key": key }));
        terminal::print_json(&objects.collect())?;
    } else {
        let header = ["NAME", "ROLE", "KEY"].map(String::from);
        terminal::print(&terminal::table([header].into_iter().chain(rows)))?;
    }
    Ok(ExitCode::SUCCESS)
}
