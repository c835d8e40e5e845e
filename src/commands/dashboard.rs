//! `gangway dashboard`.

use std::process::ExitCode;

use anyhow::Context;
use gangway_dashboard::Dashboard;

use crate::signals::Interrupts;
use crate::{cluster, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The TCP port to listen on, on loopback [default: any that is free]
    #[arg(long)]
    port: Option<u16>,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let client = cluster::connect().await?;
    let user = client.who_am_i().await?;
    let port = args.port.unwrap_or(0);
    let dashboard = Dashboard::bind(port)
        .with_context(|| format!("cannot listen on port {port}; choose another with --port"))?;
    let mut interrupts = Interrupts::catch()?;
    terminal::print(&format!("{}\n", dashboard.url()))?;
    let port = dashboard.port();
    terminal::say(format_args!(
        "open that address in a browser, and keep it to yourself: it acts as {}. Ctrl-C ends it.\n\
         From another machine, first: ssh -L {port}:127.0.0.1:{port} THIS-MACHINE",
        user.name
    ));
    tokio::select! {
        served = dashboard.serve(client, user) => served?,
        () = interrupts.next() => {}
    }
    Ok(ExitCode::SUCCESS)
}
