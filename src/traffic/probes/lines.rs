//! Cuts text into blocks of whole lines. Each line stands alone, so a bad one spoils no other.

use std::io::{self, BufRead, ErrorKind};

use memchr::memrchr2;

use crate::formats::table::{count_line_ends, line_end};

/// Of a longer line, only enough is kept to show that it is longer.
pub const MAX_LINE_BYTES: usize = 1 << 20;

pub struct Lines<R> {
    text: R,
    /// The start of a line whose end has not come yet.
    pending: Vec<u8>,
    number: u64,
}

pub struct Block {
    text: String,
    first_number: u64,
}

impl Block {
    /// Each line with its number.
    pub fn lines(&self) -> impl Iterator<Item = (u64, &str)> {
        let mut at = 0;
        (self.first_number..).zip(std::iter::from_fn(move || {
            let (start, (end, next)) = (at, line_end(self.text.as_bytes(), at));
            at = next;
            (start < self.text.len()).then(|| &self.text[start..end])
        }))
    }
}

impl<R: BufRead> Lines<R> {
    pub fn new(text: R) -> Self {
        Self {
            text,
            pending: Vec::new(),
            number: 1,
        }
    }

    /// Waits for at least one line, and at least `bytes` unless the text ends first.
    pub fn next(&mut self, bytes: usize) -> io::Result<Option<Block>> {
        let mut text = Vec::with_capacity(bytes + (16 << 10));
        text.append(&mut self.pending);
        let mut whole = 0;
        while whole == 0 || whole < bytes {
            let more = match self.text.fill_buf() {
                Err(cause) if cause.kind() == ErrorKind::Interrupted => continue,
                more => more.map_err(explain)?,
            };
            if more.is_empty() {
                whole = text.len();
                break;
            }
            let (length, known) = (more.len(), text.len().saturating_sub(1));
            if text.len() - whole <= MAX_LINE_BYTES || memrchr2(b'\n', b'\r', more).is_some() {
                text.extend_from_slice(more);
            }
            self.text.consume(length);
            // A final carriage return may be the first half of a line end.
            let new = text[known..].strip_suffix(b"\r").unwrap_or(&text[known..]);
            whole = memrchr2(b'\n', b'\r', new).map_or(whole, |last| known + last + 1);
        }
        self.pending = text.split_off(whole);
        let first_number = self.number;
        self.number += count_line_ends(&text);
        let text = String::from_utf8(text);
        let text = text.unwrap_or_else(|it| String::from_utf8_lossy(it.as_bytes()).into_owned());
        Ok((!text.is_empty()).then_some(Block { text, first_number }))
    }
}

/// Only gzip knows that a file has ended too soon.
pub fn explain(cause: io::Error) -> io::Error {
    match cause.kind() {
        ErrorKind::UnexpectedEof => io::Error::other("the packed data is cut off"),
        _ => cause,
    }
}
