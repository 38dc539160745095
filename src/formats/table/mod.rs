//! The one table reader: delimited text as people and spreadsheets save it.
//!
//! The header shows the separator (comma, semicolon, tab or pipe). A byte order mark, any line
//! ends, title rows above the header, blank rows and spaces around cells make no difference.

mod blocks;
mod header;
mod rows;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use blocks::Blocks;
pub(crate) use blocks::{count_line_ends, line_end};
pub use rows::{Cutter, Row, Rows};

/// The longest row, in bytes.
pub const MAX_ROW_BYTES: usize = 4 << 20;

/// Turns bytes into UTF-8. A byte order mark wins over `encoding`, and bytes that do not decode
/// become U+FFFD.
pub fn decode<R: Read>(bytes: R, encoding: &'static Encoding) -> DecodeReaderBytes<R, Vec<u8>> {
    DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding))
        .bom_override(true)
        .strip_bom(true)
        .build(bytes)
}

/// A table whose header has been read. A file without any text has no columns and no rows.
pub struct Table<R = File> {
    blocks: Blocks<DecodeReaderBytes<R, Vec<u8>>>,
    rows: Rows,
    headers: Vec<String>,
    written_headers: Vec<String>,
    header_line: u64,
}

impl Table {
    /// Opens a file. `expected` are lower-case column names that help to tell the header from
    /// title rows; none of them has to be there.
    pub fn open(path: &Path, expected: &[&str]) -> Result<Self> {
        let name = path.display().to_string();
        let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
        Self::new(file, &name, UTF_8, expected)
    }
}

impl<R: Read> Table<R> {
    /// Reads a table from any source. Errors call it `name`.
    pub fn new(
        bytes: R,
        name: &str,
        encoding: &'static Encoding,
        expected: &[&str],
    ) -> Result<Self> {
        let mut blocks = Blocks::new(decode(bytes, encoding), name);
        let header = header::find(blocks.peek()?, expected);
        blocks.start_at(header.offset, header.separator);
        let mut table = Self {
            blocks,
            rows: Rows::default(),
            headers: Vec::new(),
            written_headers: Vec::new(),
            header_line: 1,
        };
        if let Some(row) = table.next_row()? {
            let (line, cells) = (row.line(), row.cells().map(str::to_owned).collect());
            (table.header_line, table.written_headers) = (line, cells);
        }
        let written = table.written_headers.iter();
        table.headers = written.map(|name| name.to_lowercase()).collect();
        Ok(table)
    }

    /// The column names, trimmed and in lower case.
    pub fn headers(&self) -> &[String] {
        &self.headers
    }

    /// The column names in the file's own letter case.
    pub fn written_headers(&self) -> &[String] {
        &self.written_headers
    }

    /// The line on which the header stands.
    pub fn header_line(&self) -> u64 {
        self.header_line
    }

    /// What separates the cells; nothing in a table of one column.
    pub fn separator(&self) -> Option<char> {
        let separator = self.blocks.separator();
        (separator != header::NO_SEPARATOR).then_some(separator.into())
    }

    /// The position of a column, in any letter case. An exact match wins.
    pub fn column(&self, name: &str) -> Option<usize> {
        let exact = self.written_headers.iter().position(|it| it == name);
        exact.or_else(|| {
            let name = name.to_lowercase();
            self.headers.iter().position(|it| *it == name)
        })
    }

    /// The next row that is not blank.
    pub fn next_row(&mut self) -> Result<Option<Row<'_>>> {
        while !self.rows.advance() {
            match self.blocks.next()? {
                Some(rows) => self.rows = rows,
                None => return Ok(None),
            }
        }
        Ok(Some(self.rows.current()))
    }
}

impl<R: Read + Send> Table<R> {
    /// Reads the remaining rows on all cores: `parse` gets runs of rows, and `merge` gets the
    /// results in file order. Where runs begin depends on the text alone.
    pub fn parse_in_parallel<T: Send>(
        self,
        parse: impl Fn(Rows) -> T + Sync,
        merge: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        let (mut blocks, mut first) = (self.blocks, Some(self.rows));
        let next = || {
            first
                .take()
                .map_or_else(|| blocks.next(), |rows| Ok(Some(rows)))
        };
        super::pipeline::in_order(next, parse, merge)
    }
}
