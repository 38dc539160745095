//! Speeds, sizes and durations as mappers write them.

use jiff::{Span, SpanRelativeTo, Unit};

/// The number that `text` starts with, and what follows it. The decimal mark may be a comma.
fn leading_number(text: &str) -> Option<(f32, &str)> {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let text = text.trim_start();
    let mut end = digits(text);
    if text[end..].starts_with(['.', ',']) {
        end += 1 + digits(&text[end + 1..]);
    }
    let number: f32 = text[..end].replace(',', ".").parse().ok()?;
    number.is_finite().then(|| (number, text[end..].trim()))
}

/// Km/h, from `50` or `30 mph`.
pub fn speed(text: &str) -> Option<f32> {
    let (number, unit) = leading_number(text)?;
    Some(match unit {
        _ if unit.contains("mph") || unit.contains("mp/h") => number * 1.609,
        "knots" => number * 1.852,
        _ => number,
    })
}

/// Metres, from `2.5`, `2,5 m` or `6'6"`.
pub fn metres(text: &str) -> Option<f32> {
    let (number, unit) = leading_number(text)?;
    Some(
        match unit.strip_prefix(['\'', '’']).or(unit.strip_prefix("ft")) {
            Some(inches) => {
                (number * 12.0 + leading_number(inches).map_or(0.0, |it| it.0)) * 0.0254
            }
            None if unit == "cm" => number / 100.0,
            None => number,
        },
    )
}

/// Tonnes, from `3.5`, `3500 kg` or `8000 lbs`.
pub fn tonnes(text: &str) -> Option<f32> {
    let (number, unit) = leading_number(text)?;
    Some(match unit {
        "kg" => number / 1000.0,
        "lbs" => number * 0.000_453_6,
        _ => number,
    })
}

/// Seconds, from minutes, `H:M`, `H:M:S` or ISO 8601.
pub fn duration(text: &str) -> Option<f32> {
    if text.starts_with('P') {
        let span: Span = text.parse().ok()?;
        let seconds = span.total((Unit::Second, SpanRelativeTo::days_are_24_hours()));
        return seconds.ok().map(|seconds| seconds as f32);
    }
    let fields = text
        .split(':')
        .map(|field| field.trim().parse::<u16>().ok());
    match fields
        .map(|field| field.map(f32::from))
        .collect::<Option<Vec<_>>>()?[..]
    {
        [minutes] => Some(minutes * 60.0),
        [hours, minutes] => Some(hours * 3600.0 + minutes * 60.0),
        [hours, minutes, seconds] => Some(hours * 3600.0 + minutes * 60.0 + seconds),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn reads_the_usual_spellings() {
        let about = |found: Option<f32>, expected: f32| (found.unwrap() - expected).abs() < 0.01;
        assert!(about(speed("50;70"), 50.0) && about(speed("30 mph"), 48.27));
        assert!(about(metres("2,5 m"), 2.5) && about(metres("6'6\""), 1.98));
        assert!(about(tonnes("3500 kg"), 3.5) && about(tonnes("7.5 t"), 7.5));
        let durations = ["90", "1:30", "01:30:00", "PT1H30M"].map(duration);
        assert_eq!(durations, [Some(5400.0); 4]);
        assert_eq!(duration("P1DT2H"), Some(93_600.0));
        assert_eq!(
            [speed("walk"), metres("default"), duration("soon")],
            [None; 3]
        );
    }

    proptest! {
        #[test]
        fn any_text_gives_a_sound_number_or_none(text in "[0-9.,:' PTDHé-]{0,12}") {
            for number in [speed, metres, tonnes, duration].iter().filter_map(|read| read(&text)) {
                prop_assert!(number.is_finite() && number >= 0.0);
            }
        }
    }
}
