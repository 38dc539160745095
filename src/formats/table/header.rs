//! Finds the header among the first lines, and the separator from it.

use super::blocks::line_end;

/// In order of preference.
const SEPARATORS: [u8; 4] = *b",;\t|";
/// A control character that stands in for the separator of a table with one column.
pub const NO_SEPARATOR: u8 = 0x1f;
/// The lines with text that are looked at.
const SAMPLE_LINES: usize = 24;

pub struct Header {
    /// Where its line begins.
    pub offset: usize,
    pub separator: u8,
}

struct Line<'a> {
    offset: usize,
    text: &'a str,
    follows_blank: bool,
}

impl Line<'_> {
    /// Roughly the cells: enough to compare lines, whose separator is not known yet.
    fn cells(&self, separator: u8) -> impl Iterator<Item = &str> {
        let mut is_quoted = false;
        let cells = self.text.split(move |it| {
            is_quoted ^= it == '"';
            !is_quoted && it == char::from(separator)
        });
        cells.map(|cell| cell.trim_matches(|it: char| it.is_whitespace() || it == '"'))
    }

    fn filled(&self, separator: u8) -> usize {
        let cells = self.cells(separator);
        cells.filter(|cell| !cell.is_empty()).count()
    }

    fn matches(&self, separator: u8, expected: &[&str]) -> usize {
        let is_there = |name: &&&str| {
            let mut cells = self.cells(separator);
            cells.any(|cell| cell.eq_ignore_ascii_case(name))
        };
        expected.iter().filter(is_there).count()
    }

    fn is_comment(&self) -> bool {
        self.text.starts_with("# ")
    }
}

pub fn find(text: &str, expected: &[&str]) -> Header {
    let mut lines = sample(text);
    let declared = lines.first().and_then(|line| declared_separator(line.text));
    if declared.is_some() {
        lines.remove(0);
    }
    let separators = match &declared {
        Some(separator) => std::slice::from_ref(separator),
        None => &SEPARATORS,
    };
    let (index, separator) = by_names(&lines, separators, expected).unwrap_or_else(|| {
        let separator = most_regular(&lines, separators);
        (below_titles(&lines, separator), separator)
    });
    let Some(line) = lines.get(index) else {
        let offset = text.len();
        return Header { offset, separator };
    };
    let is_list = declared.is_none() && line.cells(separator).count() == 1;
    Header {
        offset: line.offset,
        separator: if is_list { NO_SEPARATOR } else { separator },
    }
}

fn sample(text: &str) -> Vec<Line<'_>> {
    let (mut lines, mut offset, mut follows_blank) = (Vec::new(), 0, false);
    while offset < text.len() && lines.len() < SAMPLE_LINES {
        let (end, next) = line_end(text.as_bytes(), offset);
        let text = &text[offset..end];
        let is_blank = |it: char| it.is_whitespace() || ",;|\"\u{feff}".contains(it);
        let is_blank = text.chars().all(is_blank);
        if !is_blank {
            lines.push(Line {
                offset,
                text,
                follows_blank,
            });
        }
        (offset, follows_blank) = (next, is_blank);
    }
    lines
}

/// Excel's first line `sep=;`.
fn declared_separator(line: &str) -> Option<u8> {
    let (key, value) = line.trim_start_matches('"').split_once('=')?;
    let separator = value.bytes().next()?;
    (key.eq_ignore_ascii_case("sep") && SEPARATORS.contains(&separator)).then_some(separator)
}

/// The first line with the most expected names.
fn by_names(lines: &[Line], separators: &[u8], expected: &[&str]) -> Option<(usize, u8)> {
    let (mut best, mut most) = (None, (0, 0));
    for (index, line) in lines.iter().enumerate() {
        for &separator in separators {
            let matches = line.matches(separator, expected);
            let is_same_line = best.is_some_and(|(best, _)| best == index);
            if matches > most.0 || (is_same_line && (matches, line.filled(separator)) > most) {
                best = Some((index, separator));
                most = (matches, line.filled(separator));
            }
        }
        if most.0 >= expected.len().min(2) {
            break;
        }
    }
    // A single name further down may be a value under a header that looks just as good.
    best.filter(|&(index, separator)| {
        let is_as_wide = |line: &Line| line.filled(separator) >= most.1.max(2);
        let is_set_off = lines[index].follows_blank;
        most.0 > 1 || is_set_off || !lines[..index].iter().any(is_as_wide)
    })
}

/// The separator that cuts the most lines into equally many cells.
fn most_regular(lines: &[Line], separators: &[u8]) -> u8 {
    let regularity = |separator: &u8| {
        let widths = lines.iter().map(|line| line.cells(*separator).count());
        let widths: Vec<usize> = widths.filter(|width| *width > 1).collect();
        let count = |width: &usize| (widths.iter().filter(|it| *it == width).count(), *width);
        widths.iter().map(count).max()
    };
    let best = separators.iter().copied().rev().max_by_key(regularity);
    best.unwrap_or(b',')
}

/// Passes over lines that are narrower than the table and are single cells, comments or set off by
/// a blank line. In doubt a line is the header, since a skipped one is lost.
fn below_titles(lines: &[Line], separator: u8) -> usize {
    let filled: Vec<usize> = lines.iter().map(|line| line.filled(separator)).collect();
    let mut later_half = filled[filled.len() / 2..].to_vec();
    later_half.sort_unstable();
    let usual = later_half.get(later_half.len() / 2).copied().unwrap_or(0);
    let is_header = |index: &usize| filled[*index] >= usual && !lines[*index].is_comment();
    let wide = (0..lines.len()).find(is_header).unwrap_or(0);
    if lines.get(wide).is_some_and(|line| line.follows_blank) {
        return wide;
    }
    let is_title = |index: &usize| filled[*index] == 1 || lines[*index].is_comment();
    (0..wide).take_while(is_title).count()
}
