//! Cuts a stream of text into blocks of whole rows, which can then be parsed independently.

use std::io::Read;

use anyhow::{Context, Result, anyhow, bail};
use memchr::{memchr, memchr2, memrchr2};

use super::MAX_ROW_BYTES;
use super::rows::Rows;

/// Small enough to stay in a core's cache between reading and parsing.
const BLOCK_BYTES: usize = 128 << 10;

pub struct Blocks<R> {
    source: R,
    name: String,
    separator: u8,
    /// Text that has been read and not handed out. It begins with a row.
    pending: Vec<u8>,
    /// The line on which `pending` begins.
    line: u64,
    exhausted: bool,
}

/// How far a text consists of whole rows.
struct Whole {
    end: usize,
    /// A quote after `end` that has not been closed yet.
    open_quote: Option<usize>,
}

impl<R: Read> Blocks<R> {
    pub fn new(source: R, name: &str) -> Self {
        Self {
            source,
            name: name.into(),
            separator: b',',
            pending: Vec::new(),
            line: 1,
            exhausted: false,
        }
    }

    pub fn separator(&self) -> u8 {
        self.separator
    }

    /// The beginning of the text.
    pub fn peek(&mut self) -> Result<&str> {
        self.fill()?;
        let valid = self.pending.utf8_chunks().next();
        Ok(valid.map_or("", |chunk| chunk.valid()))
    }

    /// Passes over the first `offset` bytes of what [`Self::peek`] gave.
    pub fn start_at(&mut self, offset: usize, separator: u8) {
        self.line += count_line_ends(&self.pending[..offset]);
        self.pending.drain(..offset);
        self.separator = separator;
    }

    pub fn next(&mut self) -> Result<Option<Rows>> {
        loop {
            if self.pending.len() < BLOCK_BYTES {
                self.fill()?;
            }
            if self.pending.is_empty() {
                return Ok(None);
            }
            let Whole { end, open_quote } = self.whole_rows()?;
            if end > 0 {
                let rest = self.pending[end..].to_vec();
                let mut text = std::mem::replace(&mut self.pending, rest);
                text.truncate(end);
                let first_line = self.line;
                self.line += count_line_ends(&text);
                let text = String::from_utf8(text)?;
                return Ok(Some(Rows::new(text, first_line, self.separator)));
            }
            if self.exhausted || self.pending.len() > MAX_ROW_BYTES {
                match open_quote {
                    Some(quote) => return Err(self.never_closed(quote)),
                    None => bail!(
                        "{} line {}: the row is longer than {} MiB; is this a table?",
                        self.name,
                        self.line,
                        MAX_ROW_BYTES >> 20
                    ),
                }
            }
            self.fill()?;
        }
    }

    /// Reads on, and ends the last line if the file does not.
    fn fill(&mut self) -> Result<()> {
        if self.exhausted {
            return Ok(());
        }
        self.pending.reserve(BLOCK_BYTES + 1);
        let mut source = self.source.by_ref().take(BLOCK_BYTES as u64);
        let read = source.read_to_end(&mut self.pending);
        if read.with_context(|| format!("cannot read {}", self.name))? < BLOCK_BYTES {
            self.exhausted = true;
            if self.pending.last().is_some_and(|&last| last != b'\n') {
                self.pending.push(b'\n');
            }
        }
        Ok(())
    }

    fn whole_rows(&self) -> Result<Whole> {
        // A final carriage return may be the first half of a line end.
        let text = self.pending.strip_suffix(b"\r").unwrap_or(&self.pending);
        let mut end = memrchr2(b'\n', b'\r', text).map_or(0, |last| last + 1);
        let mut at = 0;
        // The start of the row whose quoted line end was seen last, and that cell's end.
        let mut long_row = (0, 0);
        while let Some(quote) = next_quote(&text[..end], at) {
            at = quote + 1;
            if !self.begins_cell(&text[..quote]) {
                continue;
            }
            let closing = closing_quote(&text[..end], at);
            at = closing.map_or(end, |(closing, _)| closing + 1);
            if closing.is_some_and(|(_, crosses_lines)| !crosses_lines) {
                continue;
            }
            let (row, searched) = long_row;
            let line_end = memrchr2(b'\n', b'\r', &text[searched..quote]);
            long_row = (line_end.map_or(row, |last| searched + last + 1), at);
            if closing.is_none() {
                end = long_row.0;
                let open_quote = Some(quote);
                return Ok(Whole { end, open_quote });
            }
            // Otherwise a forgotten quote would swallow all rows up to the next quoted cell.
            if !self.is_cell_border(text[at..].iter().find(|byte| !self.is_padding(**byte))) {
                return Err(self.never_closed(quote));
            }
        }
        let open_quote = None;
        Ok(Whole { end, open_quote })
    }

    fn begins_cell(&self, before: &[u8]) -> bool {
        self.is_cell_border(before.iter().rfind(|byte| !self.is_padding(**byte)))
    }

    fn is_cell_border(&self, byte: Option<&u8>) -> bool {
        byte.is_none_or(|byte| [self.separator, b'\n', b'\r'].contains(byte))
    }

    fn is_padding(&self, byte: u8) -> bool {
        super::rows::is_padding(byte, self.separator)
    }

    fn never_closed(&self, quote: usize) -> anyhow::Error {
        let line = self.line + count_line_ends(&self.pending[..quote]);
        anyhow!("{} line {line}: quote is never closed", self.name)
    }
}

fn next_quote(text: &[u8], at: usize) -> Option<usize> {
    // Where every cell is quoted, the next quote follows the separator.
    match text.get(at..at + 2) {
        Some(&[first, b'"']) if first != b'"' => Some(at + 1),
        _ => memchr(b'"', &text[at..]).map(|found| at + found),
    }
}

/// The quote that closes a cell whose text begins at `at`, and whether a line end comes first.
fn closing_quote(text: &[u8], mut at: usize) -> Option<(usize, bool)> {
    let mut crosses_lines = false;
    loop {
        match *text.get(at)? {
            b'"' if text.get(at + 1) == Some(&b'"') => at += 1,
            b'"' => return Some((at, crosses_lines)),
            b'\n' | b'\r' => crosses_lines = true,
            _ => {}
        }
        at += 1;
    }
}

/// Counts LF, CR and CRLF as one each.
pub fn count_line_ends(text: &[u8]) -> u64 {
    let feeds = memchr::memchr_iter(b'\n', text).count();
    let returns = memchr::memchr_iter(b'\r', text);
    let alone = returns.filter(|at| text.get(at + 1) != Some(&b'\n'));
    (feeds + alone.count()) as u64
}

/// The end of the line that begins at `at`, and the start of the next.
#[inline]
pub fn line_end(text: &[u8], at: usize) -> (usize, usize) {
    match memchr2(b'\n', b'\r', &text[at..]).map(|length| at + length) {
        Some(end) if text[end..].starts_with(b"\r\n") => (end, end + 2),
        Some(end) => (end, end + 1),
        None => (text.len(), text.len()),
    }
}
