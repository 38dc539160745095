//! The values in GTFS cells, in the spellings that can mean only one thing.

use jiff::civil::Date;

use crate::transit::model::{Day, MAX_SECONDS, Position, time_zone};

/// A whole number, also as `3.0`.
#[inline]
pub fn number(text: &str) -> Option<u32> {
    match text.as_bytes() {
        [] => None,
        [digit @ b'0'..=b'9'] => Some((digit - b'0').into()),
        _ => text.parse().ok().or_else(|| number_with_fraction(text)),
    }
}

#[cold]
fn number_with_fraction(text: &str) -> Option<u32> {
    // With three zeros, the mark could be one for thousands.
    let (whole, "0" | "00") = text.split_once(['.', ','])? else {
        return None;
    };
    whole.parse().ok()
}

/// A number with a decimal point or comma.
#[inline]
pub fn decimal(text: &str) -> Option<f64> {
    if text.is_empty() {
        return None;
    }
    text.parse().or_else(|_| with_point(text).parse()).ok()
}

pub fn with_point(decimal: &str) -> String {
    decimal.replace(',', ".").replace('\u{2212}', "-")
}

pub fn position(lat: &str, lon: &str) -> Option<Position> {
    Position::from_degrees(decimal(lat)?, decimal(lon)?)
}

/// Seconds from `H:MM:SS`, with one to three digits for the hours.
#[inline]
pub fn strict_time(text: &str) -> Option<i32> {
    let digit =
        |byte: u8, limit: u8| Some(i32::from(byte.checked_sub(b'0').filter(|it| *it < limit)?));
    let (hours, &[b':', m1, m0, b':', s1, s0]) = text.as_bytes().split_last_chunk()? else {
        return None;
    };
    let hours = match *hours {
        [h1, h0] => digit(h1, 10)? * 10 + digit(h0, 10)?,
        [h0] => digit(h0, 10)?,
        [h2, h1, h0] => digit(h2, 10)? * 100 + digit(h1, 10)? * 10 + digit(h0, 10)?,
        _ => return None,
    };
    let minutes = digit(m1, 6)? * 10 + digit(m0, 10)?;
    Some((hours * 60 + minutes) * 60 + digit(s1, 6)? * 10 + digit(s0, 10)?)
}

/// Also `8:05`, `8:5:0` and `8:05:00 PM`.
#[inline]
pub fn time(text: &str) -> Option<i32> {
    if text.is_empty() {
        return None;
    }
    strict_time(text).or_else(|| {
        let text = text.to_ascii_lowercase();
        let half_day = [("am", 0), ("pm", 12)].into_iter();
        let mut half_day =
            half_day.filter_map(|(it, add)| Some((text.strip_suffix(it)?, Some(add))));
        let (clock, added) = half_day.next().unwrap_or((&text, None));
        let parts = clock.trim_end().split(':').map(|it| it.parse::<u16>().ok());
        let (hours, minutes, seconds) = match parts.collect::<Option<Vec<_>>>()?[..] {
            [hours, minutes @ ..60] => (hours, minutes, 0),
            [hours, minutes @ ..60, seconds @ ..60] => (hours, minutes, seconds),
            _ => return None,
        };
        let hours = match added {
            Some(added) => (1..=12).contains(&hours).then_some(hours % 12 + added)?,
            None => hours,
        };
        let time = (i32::from(hours) * 60 + i32::from(minutes)) * 60 + i32::from(seconds);
        (time < MAX_SECONDS).then_some(time)
    })
}

/// A day from `YYYYMMDD`.
pub fn strict_day(text: &str) -> Option<Day> {
    let digits = text.parse::<u32>().ok().filter(|_| text.len() == 8)?;
    date(digits / 10_000, digits / 100 % 100, digits % 100)
}

/// Also `2026-01-31`, `2026/01/31` and `31.01.2026`, but not `01/02/2026`, which has two readings.
pub fn day(text: &str) -> Option<Day> {
    strict_day(text).or_else(|| {
        if let Some(whole) = text.strip_suffix(".0") {
            return strict_day(whole);
        }
        let parts = text.split(['-', '/', '.']).map(|it| it.parse().ok());
        match parts.collect::<Option<Vec<u32>>>()?[..] {
            [year @ 1000..=9999, month, day] => date(year, month, day),
            [day, month, year] if text.contains('.') => date(year, month, day),
            _ => None,
        }
    })
}

fn date(year: u32, month: u32, day: u32) -> Option<Day> {
    let year = year.try_into().ok().filter(|year| *year >= 1000)?;
    let date = Date::new(year, month.try_into().ok()?, day.try_into().ok()?);
    date.ok().map(Day::from)
}

/// Six hexadecimal digits, without a leading `#`.
pub fn color(text: &str) -> Option<&str> {
    let digits = text.strip_prefix('#').unwrap_or(text);
    (digits.len() == 6 && digits.bytes().all(|it| it.is_ascii_hexdigit())).then_some(digits)
}

/// The proper spelling of an IANA time zone.
pub fn zone_name(text: &str) -> Option<String> {
    Some(time_zone(text)?.iana_name()?.to_owned())
}
