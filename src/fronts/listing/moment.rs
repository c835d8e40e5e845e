//! The times that `sacct -S` and `-E` take.

use gangway_wire::units::Time;
use jiff::civil::{self, Date};
use jiff::{SignedDuration, ZonedDateTime};

const UNITS: [(&str, i64); 5] = [
    ("seconds", 1),
    ("minutes", 60),
    ("hours", 3600),
    ("days", 24 * 3600),
    ("weeks", 7 * 24 * 3600),
];

pub fn parse(text: &str) -> Result<Time, &'static str> {
    let moment = seen_from(&ZonedDateTime::now(), text).ok_or(
        "Invalid time specification; write it as 2030-01-31, 2030-01-31T08:00, 01/31, 08:00, \
         today or now-2days",
    )?;
    Ok(Time(moment.timestamp().as_millisecond()))
}

fn seen_from(now: &ZonedDateTime, text: &str) -> Option<ZonedDateTime> {
    let text = text.trim().to_ascii_lowercase();
    if let Some(offset) = text.strip_prefix("now") {
        return now.checked_add(signed_span(offset)?).ok();
    }
    let today = now.date();
    let (day, clock) = match text.as_str() {
        "today" | "midnight" => (today, None),
        "noon" => (today, Some("12:00")),
        "yesterday" => (today.yesterday().ok()?, None),
        "tomorrow" => (today.tomorrow().ok()?, None),
        // A year comes first.
        _ if text.matches('-').count() >= 2 => {
            let (day, clock) = text.split_at_checked("2030-01-31".len())?;
            (day.parse().ok()?, clock.get(1..))
        }
        _ => match text.split_once('-') {
            Some((day, clock)) => (month_first(day, today)?, Some(clock)),
            None if text.contains(':') => (today, Some(&*text)),
            None => (month_first(&text, today)?, None),
        },
    };
    let clock = clock.map_or(Some(civil::Time::midnight()), time_of_day)?;
    let zone = now.time_zone().clone();
    day.to_datetime(clock).to_zoned_datetime(zone).ok()
}

/// `-2days`, `+90` or nothing.
fn signed_span(text: &str) -> Option<SignedDuration> {
    if text.is_empty() {
        return Some(SignedDuration::ZERO);
    }
    let count = text.trim_end_matches(|it: char| it.is_ascii_alphabetic());
    let (_, unit) = (UNITS.iter()).find(|(name, _)| name.starts_with(&text[count.len()..]))?;
    let seconds = count.parse::<i64>().ok()?.checked_mul(*unit)?;
    (count.starts_with(['+', '-'])).then(|| SignedDuration::from_secs(seconds))
}

/// `MMDD[YY]`, `MM/DD[/YY]` or `MM.DD[.YY]`.
fn month_first(text: &str, today: Date) -> Option<Date> {
    let parts: Vec<&str> = match text.contains(['/', '.']) {
        true => text.split(['/', '.']).collect(),
        false => vec![text.get(..2)?, text.get(2..4)?, text.get(4..)?],
    };
    let year = match parts.get(2..)? {
        [] | [""] => today.year(),
        [year] if year.len() == 2 => 2000 + year.parse::<i16>().ok()?,
        _ => return None,
    };
    Date::new(year, parts[0].parse().ok()?, parts[1].parse().ok()?).ok()
}

fn time_of_day(text: &str) -> Option<civil::Time> {
    let forms = ["%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];
    (forms.iter()).find_map(|form| civil::Time::strptime(form, text).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_in_each_of_slurms_forms() {
        let now =
            (civil::date(2030, 3, 10).at(9, 30, 0, 0)).to_zoned_datetime(jiff::tz::TimeZone::UTC);
        let now = now.unwrap();
        let read = |text| seen_from(&now, text).map(|it| it.datetime().to_string());
        for (text, moment) in [
            ("now", "2030-03-10T09:30:00"),
            ("now-2days", "2030-03-08T09:30:00"),
            ("NOW-1hour", "2030-03-10T08:30:00"),
            ("now+90", "2030-03-10T09:31:30"),
            ("midnight", "2030-03-10T00:00:00"),
            ("2029-12-31", "2029-12-31T00:00:00"),
            ("2029-12-31T08:15", "2029-12-31T08:15:00"),
            ("2029-12-31-08:15:05", "2029-12-31T08:15:05"),
            ("0131", "2030-01-31T00:00:00"),
            ("013129-08:00", "2029-01-31T08:00:00"),
            ("1/31/29", "2029-01-31T00:00:00"),
            ("01.31", "2030-01-31T00:00:00"),
            ("8:05", "2030-03-10T08:05:00"),
            ("2:05PM", "2030-03-10T14:05:00"),
        ] {
            assert_eq!(read(text).as_deref(), Some(moment), "{text}");
        }
        for text in ["", "now2", "now-2years", "1332", "25:00", "é1é", "1/"] {
            assert_eq!(read(text), None, "{text}");
        }
        assert_eq!(read("now-99999999999999999weeks"), None);
    }
}
