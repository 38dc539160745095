//! Open Traffic Reporter's formatter strings, such as `,sv,\|,1,9,10,0,5` and `@json@id@la@lo@t@a`.

use std::str::FromStr;

use regex_lite::Regex;
use serde::Deserialize;

use super::TimeFormat;
use crate::formats::kinds::probes::Columns;

const FORMS: &str = "write ,sv,SEPARATOR,VEHICLE,LAT,LON,TIME,ACCURACY with column numbers or \
    @json@VEHICLE@LAT@LON@TIME@ACCURACY with keys, and then a date pattern if there is one; the first \
    character separates the fields";

/// Where the values of a probe stand in a line.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Formatter {
    pub(super) layout: Layout,
    pub(super) time_format: Option<TimeFormat>,
}

#[derive(Clone, Debug)]
pub(super) enum Layout {
    /// With a single separator, which the table reader is faster at than a regex.
    Cut(u8, Columns),
    Split(Regex, Columns),
    Json([String; 5]),
}

impl FromStr for Formatter {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let delimiter = text.chars().next().ok_or(FORMS)?;
        let (kind, rest) = text[delimiter.len_utf8()..]
            .split_once(delimiter)
            .ok_or(FORMS)?;
        let count = match kind {
            "sv" => 6,
            "json" => 5,
            _ => return Err(format!("its type is neither sv nor json: {FORMS}")),
        };
        let fields: Vec<&str> = rest.splitn(count + 1, delimiter).collect();
        let (fields, pattern) = (fields.split_at_checked(count))
            .ok_or_else(|| format!("it has too few fields: {FORMS}"))?;
        let layout = match kind {
            "sv" => separated(fields[0], &fields[1..])?,
            _ => Layout::Json(std::array::from_fn(|index| fields[index].to_owned())),
        };
        let pattern = pattern.first().filter(|pattern| !pattern.is_empty());
        Ok(Self {
            layout,
            time_format: pattern.map(|pattern| pattern.parse()).transpose()?,
        })
    }
}

fn separated(separator: &str, numbers: &[&str]) -> Result<Layout, String> {
    let mut columns = Columns::default();
    for (column, number) in columns.0.iter_mut().zip(numbers) {
        let wrong = |_| format!("`{number}` is not a column's number: {FORMS}");
        *column = Some(number.trim().parse().map_err(wrong)?);
    }
    Ok(match separator {
        "," | ";" => Layout::Cut(separator.as_bytes()[0], columns),
        "|" | r"\|" => Layout::Cut(b'|', columns),
        "\t" | r"\t" => Layout::Cut(b'\t', columns),
        _ => match Regex::new(separator) {
            Ok(regex) if !regex.is_match("") => Layout::Split(regex, columns),
            Ok(_) => return Err(format!("the separator `{separator}` matches empty text")),
            Err(cause) => return Err(format!("the separator is not a regex: {cause}")),
        },
    })
}

impl TryFrom<String> for Formatter {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
