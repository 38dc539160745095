//! The time of a probe, as milliseconds since the epoch. Without an offset, a time is in UTC.

use std::str::FromStr;

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime;
use jiff::tz::Offset;
use serde::Deserialize;

use super::tally::Fault;

/// The start of the year 2100.
const END: i64 = 4_102_444_800_000;
const MONTHS: [&str; 12] = [
    "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
];

/// A date pattern in Joda's style, or in strptime's if it has a `%`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct TimeFormat {
    /// For strptime. Joda's `Z` takes several spellings of the offset, so it needs several.
    alternatives: Vec<String>,
}

impl FromStr for TimeFormat {
    type Err = String;

    fn from_str(pattern: &str) -> Result<Self, String> {
        let format = match pattern.contains('%') {
            true => pattern.to_owned(),
            false => from_joda(pattern)?,
        };
        let mut alternatives = ["%z", "%:z", "%:::z", "Z", "UTC"]
            .map(|it| format.replace("%z", it))
            .to_vec();
        alternatives.dedup();
        let format = Self { alternatives };
        // Any whole pattern can read what it wrote.
        let sample = jiff::Timestamp::from_second(1_000_000_000).map_err(|it| it.to_string())?;
        let written = strtime::format(&format.alternatives[0], sample).ok();
        match written.and_then(|text| format.parse(&text)) {
            Some(time) if (time - sample.as_millisecond()).abs() < 60_000 => Ok(format),
            _ => Err(format!(
                "the pattern `{pattern}` does not give a date and a time of day, as `yyyy-MM-dd HH:mm:ss` does"
            )),
        }
    }
}

impl TryFrom<String> for TimeFormat {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

fn from_joda(pattern: &str) -> Result<String, String> {
    let (mut format, mut letters, mut is_quoted) =
        (String::new(), pattern.chars().peekable(), false);
    while let Some(letter) = letters.next() {
        if letter == '\'' && letters.next_if_eq(&'\'').is_none() {
            is_quoted = !is_quoted;
        } else if is_quoted || !letter.is_ascii_alphabetic() {
            format.push(letter);
        } else {
            let count = 1 + std::iter::from_fn(|| letters.next_if_eq(&letter)).count();
            format += match (letter, count) {
                ('y' | 'Y', 2) => "%y",
                ('y' | 'Y', _) => "%Y",
                ('M', ..=2) => "%m",
                ('M', 3) => "%b",
                ('M', _) => "%B",
                ('d', _) => "%d",
                ('D', _) => "%j",
                ('E', ..=3) => "%a",
                ('E', _) => "%A",
                ('H', _) => "%H",
                ('h', _) => "%I",
                ('a', _) => "%p",
                ('m', _) => "%M",
                ('s', _) => "%S",
                ('S', _) => "%f",
                ('Z' | 'X' | 'z', _) => "%z",
                _ => {
                    return Err(format!(
                        "`{letter}` means nothing in a date pattern; put plain text in single quotes"
                    ));
                }
            };
        }
    }
    Ok(format)
}

impl TimeFormat {
    fn parse(&self, text: &str) -> Option<i64> {
        let mut alternatives = self.alternatives.iter();
        alternatives.find_map(|format| with_format(format, text))
    }
}

fn with_format(format: &str, text: &str) -> Option<i64> {
    let parsed = strtime::parse(format, text).ok()?;
    match parsed.timestamp() {
        Some(timestamp) => Some(timestamp.as_millisecond()),
        None => instant(
            parsed.to_datetime().ok()?,
            parsed.offset().unwrap_or(Offset::UTC),
        ),
    }
}

fn instant(time: DateTime, offset: Offset) -> Option<i64> {
    Some(offset.to_timestamp(time).ok()?.as_millisecond())
}

/// Reads `time`, with the `date` from a column of its own if it has none. Either may be empty.
pub fn parse(date: &str, time: &str, format: Option<&TimeFormat>) -> Result<i64, Fault> {
    let alone = |text: &str| match format {
        Some(format) => format.parse(text).ok_or(Fault::TimeUnlikeFormat),
        None => any_spelling(text),
    };
    let found = match (date, time) {
        ("", text) | (text, "") => alone(text),
        // Beside a date, `080000` is a time of day and not one in 1970.
        _ if format.is_none() && digits(&mut &*time).len() <= 6 => alone(&joined(date, time)),
        _ => alone(time).or_else(|_| alone(&format!("{date} {time}"))),
    }?;
    (0..END)
        .contains(&found)
        .then_some(found)
        .ok_or(Fault::TimeOutOfRange)
}

/// Puts the marks into a date such as `20260131` and a time such as `80507.25`.
fn joined(date: &str, mut time: &str) -> String {
    let date = match date.parse::<u32>() {
        Ok(it) => format!("{}-{}-{}", it / 10_000, it / 100 % 100, it % 100),
        Err(_) => date.to_owned(),
    };
    if !time.contains(':')
        && let Ok(it) = digits(&mut time).parse::<u32>()
    {
        return format!(
            "{date} {}:{}:{}{time}",
            it / 10_000,
            it / 100 % 100,
            it % 100
        );
    }
    format!("{date} {time}")
}

fn any_spelling(text: &str) -> Result<i64, Fault> {
    let is_compact = text.len() == 14 && text.starts_with("20");
    if !is_compact && let Some(time) = since_epoch(text) {
        return time;
    }
    if let Some(colon) = text.find(':') {
        let date = text[..colon].trim_end_matches(|it: char| it.is_ascii_digit());
        let (time, offset) = clock(&text[date.len()..], date.ends_with('T'))?;
        return instant(day(date)?.to_datetime(time), offset).ok_or(Fault::Time);
    }
    let formats = ["%Y%m%d%H%M%S", "%Y%m%dT%H%M%S", "%Y%m%d %H%M%S"];
    let text = text.trim_end_matches('Z');
    formats
        .iter()
        .find_map(|it| with_format(it, text))
        .ok_or(Fault::Time)
}

/// The size of the number shows its unit, from seconds to nanoseconds.
fn since_epoch(text: &str) -> Option<Result<i64, Fault>> {
    let (whole, fraction) = match text.bytes().position(|it| !it.is_ascii_digit()) {
        None => (text, ""),
        Some(mark) => (&text[..mark], text[mark..].strip_prefix(['.', ','])?),
    };
    if !fraction.bytes().all(|it| it.is_ascii_digit()) {
        // All digits count, and a spreadsheet shows only the first six.
        let (digits, _) = fraction.split_once(['e', 'E'])?;
        let number: f64 = text.replace(',', ".").parse().ok()?;
        return match digits.len() {
            ..=5 if digits.len() > 1 && text.contains("E+") => Some(Err(Fault::RoundedTime)),
            _ => since_epoch(&format!("{number:.3}")),
        };
    }
    let number: i64 = whole.parse().ok()?;
    Some(Ok(match whole.len() {
        5 if fraction.len() > 3 => return Some(Err(Fault::SpreadsheetDay)),
        ..=11 => number * 1000 + thousandths(fraction),
        // More likely a date with a short year than a time before 2001.
        12 => return Some(Err(Fault::DoubtfulDate)),
        13..=14 => number,
        15..=17 => number / 1000,
        _ => number / 1_000_000,
    }))
}

fn thousandths(digits: &str) -> i64 {
    let digits = digits.bytes().zip([100, 10, 1]);
    digits
        .map(|(digit, worth)| i64::from(digit - b'0') * worth)
        .sum()
}

/// The digits at the start of `text`, which moves past them.
fn digits<'a>(text: &mut &'a str) -> &'a str {
    let length = text.bytes().take_while(u8::is_ascii_digit).count();
    let digits;
    (digits, *text) = text.split_at(length);
    digits
}

/// Such as `8:05:00`, `08:05:00.250+01:00` and `8:05:00 PM UTC`.
fn clock(mut text: &str, is_iso: bool) -> Result<(Time, Offset), Fault> {
    let mut after = |marks: &[char]| {
        text = text
            .strip_prefix(marks)
            .or(marks.is_empty().then_some(text))?;
        Some(digits(&mut text))
    };
    let number = |digits: Option<&str>| {
        digits
            .and_then(|it| it.parse::<i8>().ok())
            .ok_or(Fault::Time)
    };
    let (mut hour, minute) = (number(after(&[]))?, number(after(&[':']))?);
    let second = match after(&[':']) {
        // ISO 8601 leaves out zero seconds, but a spreadsheet leaves out any.
        None if is_iso => 0,
        None => return Err(Fault::NoSeconds),
        digits => number(digits)?.min(59),
    };
    let nanosecond = after(&['.', ',']).map_or(0, thousandths) as i32 * 1_000_000;
    let mut skip = |word: &str| {
        let (start, rest) = text.trim_start().split_at_checked(word.len())?;
        start.eq_ignore_ascii_case(word).then(|| text = rest)
    };
    if let Some(added) = skip("am").map(|()| 0).or_else(|| skip("pm").map(|()| 12)) {
        hour = Some(hour % 12 + added)
            .filter(|_| hour <= 12)
            .ok_or(Fault::Time)?;
    }
    ["z", "utc", "gmt"].into_iter().find_map(skip);
    let time = Time::new(hour, minute, second, nanosecond).ok();
    time.zip(offset(text.trim())).ok_or(Fault::Time)
}

fn offset(text: &str) -> Option<Offset> {
    if text.is_empty() {
        return Some(Offset::UTC);
    }
    let mut rest = text.strip_prefix(['+', '-'])?;
    let (hours, minutes) = match digits(&mut rest) {
        both if both.len() == 4 => both.split_at(2),
        hours if rest.is_empty() => (hours, "0"),
        hours => (hours, std::mem::take(&mut rest).strip_prefix(':')?),
    };
    let minutes =
        i32::from(hours.parse::<u8>().ok()?) * 60 + i32::from(minutes.parse::<u8>().ok()?);
    let sign = if text.starts_with('-') { -1 } else { 1 };
    Offset::from_seconds(sign * minutes * 60)
        .ok()
        .filter(|_| rest.is_empty())
}

/// Such as `2026-01-31`, `31.01.2026`, `1/31/2026` and `Sat, 31 Jan 2026`.
fn day(text: &str) -> Result<Date, Fault> {
    let (mut numbers, mut count, mut named) = ([0i16; 3], 0, None);
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        if first.is_ascii_digit() {
            let number = digits(&mut rest).parse().map_err(|_| Fault::Time)?;
            *numbers.get_mut(count).ok_or(Fault::Time)? = number;
            count += 1;
        } else {
            let is_it = |month: &&str| {
                rest.get(..3)
                    .is_some_and(|it| it.eq_ignore_ascii_case(month))
            };
            named = named.or_else(|| {
                first
                    .is_alphabetic()
                    .then(|| MONTHS.iter().position(is_it))?
            });
            rest = &rest[first.len_utf8()..];
        }
    }
    let (year, month, day) = match (&numbers[..count], named) {
        (&[year @ 1000..=9999, day] | &[day, year @ 1000..=9999], Some(month)) => {
            (year, month as i16 + 1, day)
        }
        (&[year @ 1000..=9999, month, day], None) => (year, month, day),
        (&[day, month, year @ 1000..=9999], None)
            if text.contains('.') || day > 12 || day == month =>
        {
            (year, month, day)
        }
        (&[month, day @ 13..=31, year @ 1000..=9999], None) => (year, month, day),
        ([_, _, _], None) | ([_, _], Some(_)) => return Err(Fault::DoubtfulDate),
        _ => return Err(Fault::Time),
    };
    let small = |number: i16| i8::try_from(number).map_err(|_| Fault::Time);
    Date::new(year, small(month)?, small(day)?).map_err(|_| Fault::Time)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const NOON: i64 = 1_769_861_107_000;

    #[test]
    fn every_spelling_gives_the_same_time() {
        let spellings = "1769861107|1769861107.0|1769861107,000|1769861107000|1769861107000000|\
            1769861107000000000|1.769861107e9|2026-01-31T12:05:07Z|2026-01-31 12:05:07|\
            2026-01-31t13:05:07.000+01:00|2026-01-31 07:05:07 -0500|2026-01-31 14:05:07+02|\
            2026/1/31 12:5:7 UTC|31.01.2026 12:05:07|31/01/2026, 12:05:07|1/31/2026 12:05:07 PM|\
            Sat, 31 Jan 2026 12:05:07 GMT|January 31, 2026 12:05:07|31-JAN-2026 12:05:07|\
            20260131120507|20260131T120507Z";
        for text in spellings.split('|') {
            assert_eq!(parse("", text, None), Ok(NOON), "{text}");
        }
        assert_eq!(parse("31.1.2026", "12:05:07.25", None), Ok(NOON + 250));
        assert_eq!(parse("2026-01-31", "120507.00", None), Ok(NOON));
        assert_eq!(parse("20260131", "120507", None), Ok(NOON));
        assert_eq!(parse("2026-01-31", "1769861107", None), Ok(NOON));
    }

    #[test]
    fn what_has_two_readings_or_lost_digits_is_not_guessed() {
        for (text, fault) in [
            ("01/02/2026 12:05:07", Fault::DoubtfulDate),
            ("31.01.26 12:05:07", Fault::DoubtfulDate),
            ("260131120507", Fault::DoubtfulDate),
            ("31.01.2026 12:05", Fault::NoSeconds),
            ("1.76986E+09", Fault::RoundedTime),
            ("46053.503553", Fault::SpreadsheetDay),
            ("2026-01-31 12:05:07 CET", Fault::Time),
            ("2026-02-31 12:05:07", Fault::Time),
            ("2026-01-31", Fault::Time),
            ("9999999999", Fault::TimeOutOfRange),
        ] {
            assert_eq!(parse("", text, None), Err(fault), "{text}");
        }
    }

    #[test]
    fn patterns_are_joda_or_strptime() {
        for (pattern, text) in [
            ("yyyy-MM-dd HH:mm:ss", "2026-01-31 12:05:07"),
            ("yyyy-MM-dd'T'HH:mm:ss.SSSZ", "2026-01-31T13:05:07.000+0100"),
            ("yyyy-MM-dd'T'HH:mm:ssZZ", "2026-01-31T13:05:07+01:00"),
            ("yyyy-MM-dd'T'HH:mm:ssZ", "2026-01-31T12:05:07Z"),
            ("yyyyMMddHHmmssSSS", "20260131120507000"),
            ("M/d/yy h:mm:ss a", "1/31/26 12:05:07 PM"),
            ("%d %b %Y %H:%M:%S", "31 Jan 2026 12:05:07"),
            ("%s", "1769861107"),
        ] {
            let format = pattern.parse().unwrap();
            assert_eq!(parse("", text, Some(&format)), Ok(NOON), "{pattern}");
        }
        for pattern in ["HH:mm:ss", "yyyy-MM-dd", "yyyy-mm-dd HH:MM:ss q", "%Y %"] {
            assert!(pattern.parse::<TimeFormat>().is_err(), "{pattern}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 5000, ..Default::default() })]
        #[test]
        fn any_text_is_a_fault_or_a_time_in_range(text in "([0-9]{1,20}|[-+:.,/ TZeEé]|pm|jan){0,14}") {
            prop_assert!(parse("", &text, None).ok().is_none_or(|time| (0..END).contains(&time)));
        }
    }
}
