//! Reads the items of a list file: a table, or JSON.

use std::fmt::{self, Display};
use std::path::Path;

use serde::de::{Deserializer, SeqAccess, Visitor};

use super::items::{Cell, Items};
use crate::engine::error::{Error, Result};
use crate::formats::table::Table;
use crate::formats::text;

const MAX_JSON_BYTES: u64 = 1 << 30;
/// Words that head a column of names far more often than they are one.
const HEADINGS: &str = "name id key code label title item slug file filename path folder dir url \
    feed agency operator city cities town region area country countries state shard tile profile \
    sample dataset source input job host date day month year";
const TOTALS: [&str; 7] = [
    "total",
    "totals",
    "grand total",
    "sum",
    "summe",
    "gesamt",
    "totale",
];
/// Closes a table that was pasted from Markdown. The line that opens it passes for a title.
const FENCE: &str = "```";
/// The lines that a title, a subtitle and a blank line take.
const TITLE_LINES: u64 = 3;

/// `path` is the file's name in messages, and `fields` are those that the rule uses.
pub fn read(file: &Path, path: &str, fields: &[&str]) -> Result<Items> {
    match path.to_lowercase().ends_with(".json") {
        true => read_json(file, path),
        false => read_table(file, path, fields),
    }
}

fn unreadable(path: &str, cause: impl Display) -> Error {
    Error::config(format!("cannot read {path}: {cause:#}"))
}

fn read_json(file: &Path, path: &str) -> Result<Items> {
    let read = text::read(file, MAX_JSON_BYTES).map_err(|cause| unreadable(path, cause))?;
    if let Some(line) = read.garbled_line {
        let error = Error::config(format!("{path} line {line} is not UTF-8"));
        return Err(error.hint("save it as UTF-8"));
    }
    let mut items = Items::default();
    let mut json = serde_json::Deserializer::from_str(&read.text);
    json.deserialize_seq(Entries(&mut items))
        .and_then(|()| json.end())
        .map_err(|cause| unreadable(path, cause))?;
    Ok(items)
}

/// Takes entries one by one, so that an overlong list is refused before it fills the memory.
struct Entries<'a>(&'a mut Items);

impl<'de> Visitor<'de> for Entries<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a list of names, or of objects with a `name`")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut entries: A) -> std::result::Result<(), A::Error> {
        while let Some(entry) = entries.next_element()? {
            self.0.push_entry(entry).map_err(serde::de::Error::custom)?;
        }
        Ok(())
    }
}

/// A table that is being read.
struct Sheet<'a> {
    path: &'a str,
    items: Items,
    name_column: usize,
    /// For each column of the table, that of its field.
    fields: Vec<Option<usize>>,
    /// The line of each item.
    lines: Vec<u64>,
}

fn read_table(file: &Path, path: &str, fields: &[&str]) -> Result<Items> {
    let expected = [&["name"], fields].concat();
    let mut table = Table::open(file, &expected).map_err(|cause| unreadable(path, cause))?;
    let mut sheet = Sheet::of(&table, path)?;
    // A row that is no item if it turns out to be the last.
    let mut footer: Option<(u64, Vec<String>)> = None;
    while let Some(row) = table.next_row().map_err(|cause| unreadable(path, cause))? {
        if let Some((line, cells)) = footer.take() {
            sheet.push(line, cells.iter().map(String::as_str))?;
        }
        let place = || format!("{path} line {}", row.line());
        if row.is_garbled() {
            let error = Error::config(format!("{} is not UTF-8", place()));
            return Err(error.hint("save it as \"CSV UTF-8\""));
        }
        if row
            .cells()
            .skip(sheet.fields.len())
            .any(|it| !it.is_empty())
        {
            let error = Error::config(format!("{} has more cells than the header", place()));
            return Err(error.hint("put a value that holds the separator in double quotes"));
        }
        if row.get(0) == FENCE || row.cells().any(is_total) {
            footer = Some((row.line(), row.cells().map(Into::into).collect()));
        } else {
            sheet.push(row.line(), row.cells())?;
        }
    }
    if let Some((line, cells)) = footer
        && !(cells[0] == FENCE && table.header_line() > 1)
    {
        sheet.push_last(line, &cells)?;
    }
    sheet.check_header(&table, &expected)?;
    Ok(sheet.items)
}

fn is_total(cell: &str) -> bool {
    let word = cell.strip_suffix(':').unwrap_or(cell);
    TOTALS.iter().any(|total| word.eq_ignore_ascii_case(total))
}

fn number(text: &str) -> Option<f64> {
    text.replace(',', ".").parse().ok()
}

impl<'a> Sheet<'a> {
    fn of(table: &Table, path: &'a str) -> Result<Self> {
        let headers = table.headers();
        let Some(first) = headers.iter().position(|name| !name.is_empty()) else {
            return Err(Error::config(format!("{path} is empty"))
                .hint("a list of no items still needs its header, such as `name`"));
        };
        if headers.iter().any(|name| name.contains('\0')) {
            return Err(Error::config(format!("{path} is not text in UTF-8"))
                .hint("save it as \"CSV UTF-8\""));
        }
        let (mut items, mut fields) = (Items::default(), Vec::new());
        let mut seen = foldhash::HashSet::default();
        for header in headers {
            if !header.is_empty() && !seen.insert(header) {
                let error = Error::config(format!("{path} has two columns named `{header}`"));
                return Err(error.hint("rename one of them"));
            }
            let is_field = !header.is_empty() && header != "name";
            let field = is_field.then(|| items.column(header)).transpose();
            fields.push(field.map_err(|error| error.about(path))?);
        }
        Ok(Self {
            path,
            items,
            name_column: table.column("name").unwrap_or(first),
            fields,
            lines: Vec::new(),
        })
    }

    fn push<'c>(&mut self, line: u64, cells: impl Iterator<Item = &'c str> + Clone) -> Result<()> {
        self.lines.push(line);
        let name = cells.clone().nth(self.name_column).unwrap_or_default();
        let origin = |_: &Items, index: usize| format!("{} line {}", self.path, self.lines[index]);
        self.items.push(name, origin)?;
        for (field, cell) in self.fields.iter().zip(cells) {
            if let Some(field) = field {
                self.items.set(*field, Cell::Text(cell.into()));
            }
        }
        Ok(())
    }

    /// A last row that says "Total" is left out if it does sum a column up. Else it may be a name.
    fn push_last(&mut self, line: u64, cells: &[String]) -> Result<()> {
        let fields: Vec<&str> = self.items.fields().collect();
        let sums_up = |(field, cell): (&Option<usize>, &String)| {
            let (field, total) = (fields[(*field)?], number(cell)?);
            let above = (0..self.items.len()).filter_map(|at| self.items.get(at).field(field));
            let above: Vec<f64> = above.filter_map(|cell| number(&cell.text())).collect();
            let is_sum = (above.iter().sum::<f64>() - total).abs() < 1e-6 * total.abs();
            (is_sum && above.iter().filter(|it| **it != 0.0).count() > 1).then_some(field)
        };
        let place = format!("{} line {line}", self.path);
        if let Some(field) = self.fields.iter().zip(cells).find_map(sums_up) {
            let doubt = format!(
                "{place} is left out, since it sums up the column `{field}`; \
                 if it is an item, move it up, and otherwise delete it"
            );
            self.items.doubts.push(doubt);
            return Ok(());
        }
        if cells.get(self.name_column).is_some_and(|it| is_total(it)) {
            self.items.doubts.push(format!(
                "{place} is taken for the item `{}`; \
                 if it is a total, delete it, and otherwise move it up",
                cells[self.name_column]
            ));
        }
        self.push(line, cells.iter().map(String::as_str))
    }

    /// A list without a header would lose its first item.
    fn check_header(&mut self, table: &Table, expected: &[&str]) -> Result<()> {
        let (headers, line) = (table.headers(), table.header_line());
        let heading = &table.written_headers()[self.name_column];
        let place = format!("{} line {line}", self.path);
        if headers.iter().any(|it| expected.contains(&it.as_str())) {
            if headers.len() == 1 && line > TITLE_LINES + 1 {
                self.items.doubts.push(format!(
                    "{place} is taken for the header, and all above it for a title; \
                     if those are items, make `name` the first line"
                ));
            }
            return Ok(());
        }
        if !self.items.is_empty() && self.items.names().all(|name| are_alike(heading, name)) {
            let message =
                format!("{place}: `{heading}` looks like an item, so the header is missing");
            return Err(Error::config(message).hint("put a line `name` above it"));
        }
        let words = headers.iter().flat_map(|it| it.split([' ', '_', '-']));
        let mut words = words.flat_map(|word| [word, word.strip_suffix('s').unwrap_or(word)]);
        if !words.any(|word| HEADINGS.split(' ').any(|known| known == word)) {
            self.items.doubts.push(format!(
                "{place}: `{heading}` is taken for the header, and is no item; \
                 call the column `name`, or put a line `name` above it"
            ));
        }
        Ok(())
    }
}

/// Whether two texts are of a kind that no heading shares with its values: both are URLs, have one
/// extension, or differ only in their numbers.
fn are_alike(a: &str, b: &str) -> bool {
    fn extension(text: &str) -> Option<&str> {
        let (_, extension) = text.rsplit_once('.')?;
        let is_word = extension.chars().all(|it| it.is_ascii_alphanumeric());
        (is_word && !extension.is_empty()).then_some(extension)
    }
    fn shape(text: &str) -> Vec<char> {
        let masked = text
            .chars()
            .map(|it| if it.is_ascii_digit() { '0' } else { it });
        let mut shape: Vec<char> = masked.collect();
        shape.dedup_by(|a, b| [*a, *b] == ['0'; 2]);
        shape
    }
    (a.contains("://") && b.contains("://"))
        || extension(a).is_some_and(|it| Some(it) == extension(b))
        || (a != b && shape(a) == shape(b))
}
