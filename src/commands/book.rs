//! `gangway book`.

use std::process::ExitCode;

use gangway_wire::node::Booking;
use gangway_wire::protocol::AdminRequest;
use gangway_wire::units::Time;
use serde_json::json;

use crate::values::{Name, Span};
use crate::{cluster, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// What to call the booking; it replaces any of that name [default: list the bookings]
    #[arg(requires_all = ["start", "length"])]
    name: Option<Name>,
    /// The nodes to book, with commas between [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', requires = "name")]
    nodes: Vec<Name>,
    /// now, +TIME, or a date and time such as 2030-01-31T08:00, local unless it has Z or an offset
    #[arg(long, value_name = "WHEN", value_parser = moment, requires = "name")]
    start: Option<Time>,
    /// How long it lasts, as 90m, 12h or 2d
    #[arg(long = "for", value_name = "TIME", requires = "name")]
    length: Option<Span>,
    /// List them as a JSON array
    #[arg(long, conflicts_with = "name")]
    json: bool,
}

fn moment(text: &str) -> Result<Time, &'static str> {
    if text == "now" {
        return Ok(Time::now());
    }
    if let Some(delay) = text.strip_prefix('+') {
        return delay.parse().map(|Span(delay)| Time::now().after(delay));
    }
    let local = |_| jiff::tz::TimeZone::system().to_timestamp(text.parse()?);
    (text.parse::<jiff::Timestamp>().or_else(local))
        .map(|moment| Time(moment.as_millisecond()))
        .map_err(|_| "expected now, +TIME such as +2h, or a date and time such as 2030-01-31T08:00")
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (Some(Name(name)), Some(start), Some(Span(length))) = (args.name, args.start, args.length)
    else {
        return list(args.json).await;
    };
    let booking = Booking {
        name,
        nodes: args.nodes.into_iter().map(|Name(node)| node).collect(),
        start,
        end: start.after(length),
    };
    let [name, start, end, nodes] = row(&booking);
    cluster::change_as_admin(AdminRequest::Book(booking)).await?;
    terminal::say(format_args!(
        "{name} books {nodes} from {start} to {end}; jobs that already run are not stopped"
    ));
    Ok(ExitCode::SUCCESS)
}

async fn list(json: bool) -> anyhow::Result<ExitCode> {
    let bookings = cluster::connect().await?.bookings().await?;
    if json {
        let object = |booking: &Booking| {
            let [name, start, end, _] = row(booking);
            let nodes = Some(&booking.nodes).filter(|nodes| !nodes.is_empty());
            json!({ "name": name, "start": start, "end": end, "nodes": nodes })
        };
        terminal::print_json(&bookings.iter().map(object).collect())?;
    } else {
        let header = ["NAME", "START", "END", "NODES"].map(String::from);
        terminal::print(&terminal::table(
            [header].into_iter().chain(bookings.iter().map(row)),
        ))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn row(booking: &Booking) -> [String; 4] {
    let nodes = match &booking.nodes[..] {
        [] => "every node".into(),
        nodes => nodes.join(","),
    };
    [
        booking.name.clone(),
        booking.start.to_string(),
        booking.end.to_string(),
        nodes,
    ]
}
