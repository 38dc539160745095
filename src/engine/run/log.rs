//! A command's output: cleared of secrets, written to the log, and its end kept for the summary.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};

use crate::engine::store::disk::Disk;

const HIDDEN: &[u8] = b"***";
const TAIL_BYTES: usize = 8 << 10;
const TAIL_LINES: usize = 20;

/// Of longer output, the log keeps this much of the start, and the end.
const MAX_LOG_BYTES: u64 = 256 << 20;

/// The values that must not be shown or stored.
#[derive(Clone, Default)]
pub struct Redactor(Vec<Vec<u8>>);

pub struct Log<'a> {
    disk: &'a Disk,
    path: &'a str,
    redactor: &'a Redactor,
    /// Created with the first byte, as most short nodes say nothing.
    file: Option<std::io::Result<File>>,
    length: u64,
    /// Bytes that may be the start of a secret.
    held_back: Vec<u8>,
    tail: Vec<u8>,
}

impl Redactor {
    pub fn new(secrets: impl Iterator<Item = Vec<u8>>) -> Self {
        let mut secrets: Vec<Vec<u8>> = secrets
            .map(|secret| secret.trim_ascii().to_vec())
            .filter(|secret| !secret.is_empty())
            .collect();
        // This is how `set -x` prints them.
        let quoted = secrets
            .iter()
            .filter(|secret| secret.contains(&b'\''))
            .map(|secret| {
                secret
                    .split(|&byte| byte == b'\'')
                    .collect::<Vec<_>>()
                    .join(&br"'\''"[..])
            });
        secrets.extend(quoted.collect::<Vec<_>>());
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self(secrets)
    }

    /// Takes from `pending` all that is safe to judge, and gives it without secrets.
    fn drain(&self, pending: &mut Vec<u8>, is_end: bool) -> Vec<u8> {
        if self.0.is_empty() {
            return std::mem::take(pending);
        }
        let (mut clean, mut rest) = (Vec::with_capacity(pending.len()), pending.as_slice());
        while let [first, others @ ..] = rest {
            if !is_end
                && self
                    .0
                    .iter()
                    .any(|secret| secret.len() > rest.len() && secret.starts_with(rest))
            {
                break;
            }
            rest = match self
                .0
                .iter()
                .find_map(|secret| rest.strip_prefix(secret.as_slice()))
            {
                Some(after) => {
                    clean.extend_from_slice(HIDDEN);
                    after
                }
                None => {
                    clean.push(*first);
                    others
                }
            };
        }
        *pending = rest.to_vec();
        clean
    }

    /// Whether a name that must be stored as it is holds a secret. A short one may be there by chance.
    pub fn is_given_away_by(&self, name: &str) -> bool {
        self.0.iter().any(|secret| {
            secret.len() >= 8 && memchr::memmem::find(name.as_bytes(), secret).is_some()
        })
    }

    pub fn clean(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.drain(&mut text.as_bytes().to_vec(), true)).into_owned()
    }
}

impl<'a> Log<'a> {
    pub fn new(disk: &'a Disk, path: &'a str, redactor: &'a Redactor) -> Self {
        Self {
            disk,
            path,
            redactor,
            file: None,
            length: 0,
            held_back: Vec::new(),
            tail: Vec::new(),
        }
    }

    pub fn append(&mut self, bytes: &[u8]) {
        self.held_back.extend_from_slice(bytes);
        self.flush(false);
    }

    fn flush(&mut self, is_end: bool) {
        let clean = self.redactor.drain(&mut self.held_back, is_end);
        if self.length < MAX_LOG_BYTES {
            self.write(&clean);
        }
        self.length += clean.len() as u64;
        self.tail.extend_from_slice(&clean);
        self.tail
            .drain(..self.tail.len().saturating_sub(TAIL_BYTES));
    }

    /// A log that cannot be written is no reason to fail the node.
    fn write(&mut self, bytes: &[u8]) {
        if !bytes.is_empty()
            && let Ok(file) = self
                .file
                .get_or_insert_with(|| self.disk.create_file(self.path))
        {
            let _ = file.write_all(bytes);
        }
    }

    pub fn recent(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.tail)
    }

    /// The last lines.
    pub fn finish(mut self) -> String {
        self.flush(true);
        if self.length > MAX_LOG_BYTES {
            self.write(&[b"\n[output left out]\n", self.tail.as_slice()].concat());
        }
        last_lines(&self.recent())
    }
}

/// The last lines of a log that nobody finished.
pub fn end_of(disk: &Disk, path: &str) -> String {
    let mut tail = Vec::new();
    if let Ok(mut file) = disk.open_file(path) {
        // A shorter file is read from its start.
        let _ = file.seek(SeekFrom::End(-(TAIL_BYTES as i64)));
        let _ = file.take(TAIL_BYTES as u64).read_to_end(&mut tail);
    }
    last_lines(&String::from_utf8_lossy(&tail))
}

/// Each as a terminal would leave it.
fn last_lines(text: &str) -> String {
    let lines: Vec<&str> = text
        .trim_end()
        .lines()
        .map(|line| line.trim_end().rsplit('\r').next().unwrap_or(line))
        .collect();
    lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn a_secret_is_hidden_however_the_output_is_cut(pieces in prop::collection::vec("[ab ]{0,5}", 0..20)) {
            let redactor = Redactor::new(["aab", "abab"].into_iter().map(Vec::from));
            let (mut pending, mut clean) = (Vec::new(), Vec::new());
            for piece in &pieces {
                pending.extend(piece.bytes());
                clean.extend(redactor.drain(&mut pending, false));
            }
            clean.extend(redactor.drain(&mut pending, true));
            let clean = String::from_utf8(clean).unwrap();
            prop_assert!(!clean.contains("aab") && !clean.contains("abab"));
            prop_assert_eq!(clean, redactor.clean(&pieces.concat()));
        }
    }
}
