//! Whether what arrived is the file that was meant, and not an error page or a piece of it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::formats::checksum;
use crate::formats::kinds::{self, Kind, Verdict};

const START_BYTES: u64 = 4 << 10;
const PAGE_NAMES: &[&str] = &["html", "htm", "xhtml"];
const BINARY_NAMES: &[&str] = &[
    "zip", "pbf", "gz", "tgz", "bz2", "xz", "zst", "7z", "tar", "hgt", "tif",
];

/// What a download must be: `any`, or a kind that discovery knows, such as `gtfs` or `osm`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Expect(String);

/// The SHA-256 that a download must have, from its 64 hexadecimal digits.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Sha256(String);

/// The rough form of a file, which a source does not change unless it is broken.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Form {
    Empty,
    Page,
    Xml,
    Json,
    Text,
    Binary,
}

const KINDS: &[&str] = &["gtfs", "hrd", "osm-pbf", "osm-xml", "srtm", "osrm-profile"];

impl TryFrom<String> for Expect {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let name = plain(&written);
        let known = || KINDS.iter().chain(kinds::INPUTS).chain(&["any"]);
        match known().any(|known| plain(known) == name) {
            true => Ok(Self(name)),
            false => Err(format!(
                "`{written}` is none of {}",
                Vec::from_iter(known().copied()).join(", ")
            )),
        }
    }
}

fn plain(name: &str) -> String {
    name.trim().to_lowercase().replace([' ', '_'], "-")
}

impl Expect {
    fn admits(&self, kind: Kind) -> bool {
        let label = plain(kind.label());
        [label.trim_end_matches("-tile"), &plain(kind.input())].contains(&self.0.as_str())
    }

    pub(super) fn check(&self, path: &Path) -> Result<()> {
        if self.0 == "any" {
            return Ok(());
        }
        let found = match (Form::of(&start_of(path)?), kinds::identify_file(path)?) {
            (_, Verdict::Is(kind)) if self.admits(kind) => return Ok(()),
            (_, Verdict::Is(kind)) => kind.label().to_owned(),
            (Form::Binary, Verdict::Damaged(why) | Verdict::PassedOver(why)) => {
                format!("this: {why}")
            }
            // The verdict would quote the text, in which a server may repeat a key.
            (form, _) => form.label().to_owned(),
        };
        bail!("expected {}, but the server sent {found}", self.0)
    }
}

impl TryFrom<String> for Sha256 {
    type Error = &'static str;

    fn try_from(written: String) -> Result<Self, Self::Error> {
        let digits = written.trim().to_lowercase();
        let digits = digits.trim_start_matches("sha256:");
        match digits.len() == 64 && digits.bytes().all(|it| it.is_ascii_hexdigit()) {
            true => Ok(Self(digits.to_owned())),
            false => Err("expected 64 hexadecimal digits"),
        }
    }
}

impl Sha256 {
    pub(super) fn check(&self, path: &Path) -> Result<()> {
        match checksum::measure::<sha2::Sha256>(File::open(path)?)?.1 {
            found if found == self.0 => Ok(()),
            found => bail!("its sha256 is {found}, not {}", self.0),
        }
    }
}

pub fn start_of(path: &Path) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    File::open(path)?
        .take(START_BYTES)
        .read_to_end(&mut start)?;
    Ok(start)
}

impl Form {
    pub fn of(start: &[u8]) -> Self {
        if start.iter().any(|byte| matches!(byte, 0..=8 | 14..=25)) {
            return Self::Binary;
        }
        let text = start.strip_prefix(b"\xef\xbb\xbf").unwrap_or(start);
        let text = String::from_utf8_lossy(text.trim_ascii_start()).to_lowercase();
        // The first tag that is no declaration or comment. Other XML may well quote HTML later on.
        let tags = text
            .split('<')
            .filter_map(|tag| tag.split(|it: char| !it.is_alphanumeric()).next());
        let root = tags
            .into_iter()
            .find(|name| !name.is_empty())
            .unwrap_or_default();
        let is_html = [
            "html", "head", "body", "h1", "br", "center", "title", "script", "meta", "p", "div",
        ]
        .contains(&root);
        match text.chars().next() {
            None => Self::Empty,
            Some('<') if is_html || text.starts_with("<!doctype html") => Self::Page,
            Some('<') => Self::Xml,
            Some('{' | '[') => Self::Json,
            Some(_) => Self::Text,
        }
    }

    fn label(self) -> &'static str {
        match self {
            Self::Empty => "an empty file",
            Self::Page => "an HTML page",
            Self::Xml => "XML",
            Self::Json => "JSON",
            Self::Text => "plain text",
            Self::Binary => "binary data",
        }
    }
}

/// The checks that hold where the user says nothing. `last` is the form of the last good file.
pub fn check_plausible(path: &Path, extension: &str, last: Option<Form>) -> Result<()> {
    let start = start_of(path)?;
    let form = Form::of(&start);
    let wanted = match (form, last) {
        (Form::Page, _) if !PAGE_NAMES.contains(&extension) => Some("data".to_owned()),
        (Form::Empty | Form::Xml | Form::Json, _) if BINARY_NAMES.contains(&extension) => {
            Some(format!("a .{extension} file"))
        }
        (Form::Binary, _) | (_, None | Some(Form::Empty)) => None,
        (_, Some(last)) => (form != last).then(|| format!("{} as before", last.label())),
    };
    if let Some(wanted) = wanted {
        bail!(
            "the server sent {} in place of {wanted}; if that is right, set with = {{ expect = \"any\" }}",
            form.label()
        );
    }
    // The file has no telling name yet, so only a signature leads to this verdict.
    match kinds::identify_file(path)? {
        Verdict::Damaged(why) => {
            bail!("{why}; to take it as it is, set with = {{ expect = \"any\" }}")
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_are_told_from_data() {
        for (start, form) in [
            ("\u{feff}\n <!DOCTYPE HTML><x>", Form::Page),
            ("<?xml version=\"1.0\"?>\n<!-- down -->\n<HTML>", Form::Page),
            ("<br />\n<b>Fatal error</b>", Form::Page),
            ("<?xml version=\"1.0\"?><kml><description><html>", Form::Xml),
            ("[1]", Form::Json),
            ("name,note\na,<html>", Form::Text),
            (" \r\n", Form::Empty),
            ("PK\x03\x04", Form::Binary),
        ] {
            assert!(Form::of(start.as_bytes()) == form, "{start}");
        }
    }
}
