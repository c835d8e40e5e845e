//! `date` and `sleep`.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::TimeZone;

use super::{Args, missing_operand};
use crate::shell::{Outcome, Shell};

/// The value of `date -d`.
pub fn moment(text: &str) -> Result<Timestamp, String> {
    let seconds = text
        .strip_prefix('@')
        .and_then(|it| Timestamp::from_second(it.parse().ok()?).ok());
    let moment = seconds.or_else(|| (text == "now").then(Timestamp::now));
    moment.ok_or_else(|| format!("-d takes `now` or @SECONDS, not `{text}`"))
}

pub fn date(shell: &mut Shell, args: &Args) -> Outcome {
    let format = match (&args.operands[..], args.value('I')) {
        ([format], None) if format.starts_with('+') => &format[1..],
        ([], None) if args.has("R") => "%a, %d %b %Y %T %z",
        ([], None) => "%a %b %e %T %Z %Y",
        ([], Some("" | "date")) => "%F",
        ([], Some(unit)) if "minutes".starts_with(unit) => "%FT%R%:z",
        ([], Some(unit)) if "seconds".starts_with(unit) => "%FT%T%:z",
        _ => {
            return Err("it takes one format, such as +%F or -Iseconds"
                .to_owned()
                .into());
        }
    };
    // The time zone database is out of the evaluator's reach.
    let zone = shell.variables.get("TZ").filter(|_| !args.has("u"));
    let zone = zone
        .and_then(|it| TimeZone::posix(it).ok())
        .unwrap_or(TimeZone::UTC);
    let time = moment(args.value('d').unwrap_or("now"))?.to_zoned_datetime(zone);
    let config = Config::new().custom(PosixCustom::new()).lenient(true);
    let text = BrokenDownTime::from(&time).to_string_with_config(&config, format);
    shell.print(text.map_err(|error| error.to_string())? + "\n")
}

pub fn sleep(_: &mut Shell, args: &Args) -> Outcome {
    let mut total = None;
    for text in &args.operands {
        let units = [('s', 1.0), ('m', 60.0), ('h', 3600.0), ('d', 86400.0)];
        let scaled = units
            .into_iter()
            .find_map(|(unit, scale)| Some((text.strip_suffix(unit)?, scale)));
        let (number, scale) = scaled.unwrap_or((text, 1.0));
        let number = number.parse().ok().filter(|it: &f64| *it >= 0.0);
        *total.get_or_insert(0.0) +=
            scale * number.ok_or_else(|| format!("`{text}` is not a length of time"))?;
    }
    std::thread::sleep(
        Duration::try_from_secs_f64(total.ok_or_else(missing_operand)?).unwrap_or(Duration::MAX),
    );
    Ok(0)
}
