//! The rows of one block of text.
//!
//! Most lines can be cut at their separators without copying. Those with a separator, a quote or a
//! line end inside a cell go through the CSV parser.

use std::ops::Range;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

use super::blocks::{count_line_ends, line_end};

/// A run of whole rows.
#[derive(Default)]
pub struct Rows {
    text: String,
    separator: u8,
    has_quotes: bool,
    has_garbled_text: bool,
    /// Where the next row begins, and on which line.
    at: usize,
    next_line: u64,
    line: u64,
    /// The current row's cells: in `unquoted` if `is_unquoted`, else in `text`.
    cells: Vec<Range<usize>>,
    is_unquoted: bool,
    unquoted: String,
    parser: Option<Box<Reader>>,
}

/// One row of a table.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    text: &'a str,
    cells: &'a [Range<usize>],
    line: u64,
    may_be_garbled: bool,
}

impl<'a> Row<'a> {
    /// A cell without the spaces around it; empty past the end of the row.
    #[inline]
    pub fn get(&self, column: usize) -> &'a str {
        let Some(range) = self.cells.get(column) else {
            return "";
        };
        let cell = self.text.get(range.clone()).unwrap_or_default();
        let is_visible = |byte: Option<&u8>| byte.is_none_or(u8::is_ascii_graphic);
        if is_visible(cell.as_bytes().first()) && is_visible(cell.as_bytes().last()) {
            cell
        } else {
            trim(cell)
        }
    }

    pub fn cells(self) -> impl ExactSizeIterator<Item = &'a str> + Clone {
        (0..self.len()).map(move |column| self.get(column))
    }

    /// The number of cells, empty ones included.
    #[allow(clippy::len_without_is_empty, reason = "blank rows are passed over")]
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// The line of the file on which the row begins, from 1.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// Whether some of its bytes did not decode.
    #[inline]
    pub fn is_garbled(&self) -> bool {
        let is_garbled = |cell: &str| cell.contains(char::REPLACEMENT_CHARACTER);
        self.may_be_garbled && self.cells().any(is_garbled)
    }
}

/// Cuts single lines into cells, for input in which a row must not wait for, or spoil, the next.
pub struct Cutter(Rows);

impl Cutter {
    pub fn new(separator: u8) -> Self {
        Self(Rows::new(String::new(), 1, separator))
    }

    /// Nothing if the row is blank. A quote that is never closed ends with the line.
    #[inline]
    pub fn cut(&mut self, line: &str) -> Option<Row<'_>> {
        let rows = &mut self.0;
        line.clone_into(&mut rows.text);
        rows.text.push('\n');
        (rows.at, rows.has_quotes) = (0, line.contains('"'));
        rows.parser.iter_mut().for_each(|parser| parser.reset());
        rows.next_row()
    }
}

impl Clone for Cutter {
    fn clone(&self) -> Self {
        Self::new(self.0.separator)
    }
}

#[cold]
fn trim(cell: &str) -> &str {
    // Files that were joined or saved twice have byte order marks inside, and DOS ends with Ctrl-Z.
    cell.trim_matches(|it: char| it.is_whitespace() || it == '\u{feff}' || it == '\u{1a}')
}

impl Rows {
    pub(super) fn new(text: String, first_line: u64, separator: u8) -> Self {
        Self {
            has_quotes: memchr::memchr(b'"', text.as_bytes()).is_some(),
            has_garbled_text: !text.is_ascii() && text.contains("\u{fffd}"),
            text,
            separator,
            next_line: first_line,
            ..Self::default()
        }
    }

    /// The next row that is not blank.
    #[inline]
    pub fn next_row(&mut self) -> Option<Row<'_>> {
        self.advance().then(|| self.current())
    }

    /// The size of the text, for reserving space.
    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    #[inline]
    pub(super) fn current(&self) -> Row<'_> {
        let is_unquoted = self.is_unquoted;
        Row {
            text: if is_unquoted {
                &self.unquoted
            } else {
                &self.text
            },
            cells: &self.cells,
            line: self.line,
            may_be_garbled: self.has_garbled_text,
        }
    }

    pub(super) fn advance(&mut self) -> bool {
        while self.at < self.text.len() {
            self.line = self.next_line;
            let (end, next) = line_end(self.text.as_bytes(), self.at);
            self.cut_at_separators(end);
            self.is_unquoted = self.has_quotes && !self.strip_plain_quotes(end);
            if self.is_unquoted {
                self.parse_quoted();
            } else {
                (self.at, self.next_line) = (next, self.line + 1);
            }
            if self.current().cells().any(|cell| !cell.is_empty()) {
                return true;
            }
        }
        false
    }

    /// Looks at eight bytes at a time: cells are too short for a call to `memchr` to pay.
    fn cut_at_separators(&mut self, end: usize) {
        const LOW_BITS: u64 = u64::from_ne_bytes([0x7f; 8]);
        let separators = u64::from_ne_bytes([self.separator; 8]);
        let (words, rest) = self.text.as_bytes()[self.at..end].as_chunks();
        let mut start = self.at;
        self.cells.clear();
        let mut cut = |at: usize| {
            self.cells.push(start..at);
            start = at + 1;
        };
        for (index, word) in words.iter().enumerate() {
            let other = u64::from_le_bytes(*word) ^ separators;
            let mut found = !(((other & LOW_BITS) + LOW_BITS) | other | LOW_BITS);
            while found != 0 {
                cut(self.at + index * 8 + found.trailing_zeros() as usize / 8);
                found &= found - 1;
            }
        }
        for (at, byte) in (end - rest.len()..).zip(rest) {
            if *byte == self.separator {
                cut(at);
            }
        }
        cut(end);
    }

    /// Takes the quotes off cells that they enclose. False if the line has any other quote.
    fn strip_plain_quotes(&mut self, end: usize) -> bool {
        let text = self.text.as_bytes();
        let mut quotes = memchr::memchr_iter(b'"', &text[self.at..end]).count();
        for cell in &mut self.cells {
            if let [b'"', .., b'"'] = text[cell.clone()] {
                *cell = cell.start + 1..cell.end - 1;
                quotes -= 2;
            }
        }
        quotes == 0
    }

    fn parse_quoted(&mut self) {
        let (text, separator, start) = (self.text.as_bytes(), self.separator, self.at);
        let new = || Box::new(ReaderBuilder::new().delimiter(separator).build());
        let parser = self.parser.get_or_insert_with(new);
        let mut unquoted = std::mem::take(&mut self.unquoted).into_bytes();
        let (mut cell_start, mut written, mut is_new_cell) = (0, 0, true);
        self.cells.clear();
        loop {
            if is_new_cell {
                // The parser takes a quote after a space for text.
                let padding = text[self.at..].iter();
                self.at += padding.take_while(|it| is_padding(**it, separator)).count();
            }
            if unquoted.len() < written + 64 {
                unquoted.resize(2 * written + 256, 0);
            }
            let (result, read, wrote) =
                parser.read_field(&text[self.at..], &mut unquoted[written..]);
            self.at += read;
            written += wrote;
            is_new_cell = matches!(result, ReadFieldResult::Field { .. });
            match result {
                ReadFieldResult::Field { record_end } => {
                    self.cells.push(cell_start..written);
                    cell_start = written;
                    if record_end {
                        break;
                    }
                }
                ReadFieldResult::End => break,
                ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => {}
            }
        }
        self.at += usize::from(text[self.at - 1..].starts_with(b"\r\n"));
        self.next_line += count_line_ends(&text[start..self.at]);
        unquoted.truncate(written);
        // Only ASCII was taken out of valid text.
        self.unquoted = String::from_utf8(unquoted).unwrap_or_default();
    }
}

pub(super) fn is_padding(byte: u8, separator: u8) -> bool {
    byte == b' ' || (byte == b'\t' && separator != b'\t')
}
