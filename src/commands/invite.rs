//! `gangway invite`.

use std::process::ExitCode;

use anyhow::bail;
use gangway_client::ClientError;
use gangway_wire::member::Invitee;
use gangway_wire::protocol::{AdminRequest, Reply};
use gangway_wire::units::Time;

use crate::values::{Name, Span};
use crate::{cluster, terminal};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    whom: Whom,
    /// How long the token lasts, as for -t: 30 (minutes), 90s, 2h, 7d
    #[arg(long, value_name = "TIME", default_value = "1d", global = true)]
    expires: Span,
}

#[derive(clap::Subcommand)]
enum Whom {
    /// Make a token for `gangway node --join`
    Node {
        /// How many nodes may join with it
        #[arg(long, value_name = "K", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
        count: u32,
    },
    /// Make a token for `gangway login`
    User {
        name: Name,
        /// Let them manage members, nodes and everyone's jobs
        #[arg(long)]
        admin: bool,
    },
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (invitee, whom, command) = match args.whom {
        Whom::Node { count } => (
            Invitee::Nodes { count },
            format!("{count} node(s)"),
            "node --dir ~/gangway-node --join",
        ),
        Whom::User {
            name: Name(name),
            admin,
        } => (
            Invitee::User {
                name: name.clone(),
                admin,
            },
            format!("{name} once"),
            "login",
        ),
    };
    let valid_for = args.expires.0;
    let until = Time::now().after(valid_for);
    let Reply::Token(token) =
        cluster::ask_as_admin(AdminRequest::Invite { invitee, valid_for }).await?
    else {
        bail!(ClientError::out_of_turn());
    };
    terminal::print(&format!("{token}\n"))?;
    terminal::say(format_args!(
        "until {until}, this line admits {whom} to {}:\n  gangway {command} {token}",
        token.address
    ));
    Ok(ExitCode::SUCCESS)
}
