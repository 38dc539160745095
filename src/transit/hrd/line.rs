//! Lines of text, and their cells by column. Columns count characters, not bytes.

use memchr::memchr;

use crate::formats::table::line_end;

/// The offset and the width of a cell.
#[derive(Clone, Copy, Debug)]
pub struct Cell(pub usize, pub usize);

/// A line that is neither blank nor a comment.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub number: u64,
    /// With its comment, for the records in which `%` can be text.
    pub whole: &'a str,
    /// Without its comment.
    pub text: &'a str,
    /// The bytes from the first character that is not ASCII to the last, and how many more they are
    /// than characters. Outside them, a column is found without counting.
    wide: (usize, usize),
    extra_bytes: usize,
}

/// The lines of `text`, which begins with line `first`.
pub fn lines(text: &str, first: u64) -> impl Iterator<Item = Line<'_>> {
    let (mut start, mut number) = (0, first - 1);
    std::iter::from_fn(move || {
        while start < text.len() {
            let (end, next) = line_end(text.as_bytes(), start);
            number += 1;
            let line = Line::new(&text[start..end], number);
            start = next;
            // DOS ends a file with Ctrl-Z.
            if !(line.text.bytes()).all(|byte| byte.is_ascii_whitespace() || byte == 0x1a) {
                return Some(line);
            }
        }
        None
    })
}

impl<'a> Line<'a> {
    #[inline]
    fn new(whole: &'a str, number: u64) -> Self {
        let text = &whole[..memchr(b'%', whole.as_bytes()).unwrap_or(whole.len())];
        let (mut wide, mut extra_bytes) = ((usize::MAX, usize::MAX), 0);
        if !text.is_ascii() {
            let is_wide = |byte: u8| !byte.is_ascii();
            let start = text.bytes().position(is_wide).unwrap_or(0);
            let end = text.bytes().rposition(is_wide).map_or(0, |last| last + 1);
            wide = (start, end);
            extra_bytes = end - start - text[start..end].chars().count();
        }
        Self {
            number,
            whole,
            text,
            wide,
            extra_bytes,
        }
    }

    /// The byte at which a column begins.
    #[inline(always)]
    fn offset(&self, column: usize) -> usize {
        let (start, end) = self.wide;
        let offset = if column <= start {
            column
        } else if column + self.extra_bytes >= end {
            column + self.extra_bytes
        } else {
            let found = self.text[start..].char_indices().nth(column - start);
            found.map_or(end, |(offset, _)| start + offset)
        };
        offset.min(self.text.len())
    }

    /// Everything from a column on, trimmed.
    #[inline(always)]
    pub fn rest(&self, column: usize) -> &'a str {
        const PADDING: &[u8] = &[b' '; 32];
        let rest = &self.text[self.offset(column)..];
        let is_padding = PADDING.starts_with(rest.as_bytes());
        if is_padding { "" } else { rest.trim_ascii() }
    }

    /// A cell, trimmed. What lies past the end of the line is blank.
    #[inline]
    pub fn get(&self, Cell(column, width): Cell) -> &'a str {
        self.text[self.offset(column)..self.offset(column + width)].trim_ascii()
    }

    /// A cell, unless its text runs on into a neighbouring column, as when the line has slipped.
    #[inline]
    pub fn aligned(&self, Cell(column, width): Cell) -> Option<&'a str> {
        let (start, end) = (self.offset(column), self.offset(column + width));
        let is_joined = |at: usize| {
            let pair = self.text.as_bytes().get(at.wrapping_sub(1)..=at);
            matches!(pair, Some([left, right]) if *left > b' ' && *right > b' ')
        };
        (!is_joined(start) && !is_joined(end)).then(|| self.text[start..end].trim_ascii())
    }

    /// A cell that is all digits, with no more beside it.
    #[inline(always)]
    pub fn full_number(&self, Cell(column, width): Cell) -> Option<u32> {
        let (cell, after) = self.split(column, width)?;
        number(cell).filter(|_| !after.is_ascii_digit())
    }

    /// An aligned cell that is a number or blank.
    #[inline]
    pub fn optional_number(&self, cell: Cell) -> Option<Option<u32>> {
        match self.aligned(cell)? {
            "" => Some(None),
            text => number(text).map(Some),
        }
    }

    /// The stop number with which the line begins.
    #[inline(always)]
    pub fn stop(&self) -> Option<u32> {
        self.full_number(Cell(0, 7))
    }

    /// The time in the six columns from `column`, if they are not blank.
    #[inline(always)]
    pub fn time(&self, column: usize) -> Option<Option<Time>> {
        let Some((cell, after)) = self.split(column, 6) else {
            return self.rest(column).is_empty().then_some(None);
        };
        // Nearly every time has all five digits, and this is the hottest code.
        if let [sign @ (b' ' | b'-'), digits @ ..] = cell.as_bytes()
            && let (Some(digits), true) = (number(digits), after <= b' ')
        {
            return Time::new(digits, *sign == b'-').map(Some);
        }
        match cell.trim_ascii_start() {
            "" => Some(None),
            _ if after > b' ' => None,
            text => Time::parse(text).map(Some),
        }
    }

    /// A cell of ASCII that the line holds in full, and the byte after it.
    #[inline(always)]
    fn split(&self, column: usize, width: usize) -> Option<(&'a str, u8)> {
        let start = self.offset(column);
        let after = self.text.as_bytes().get(start + width).unwrap_or(&b' ');
        Some((self.text.get(start..start + width)?, *after))
    }
}

/// One to nine digits, and nothing else.
#[inline]
pub fn number(text: impl AsRef<[u8]>) -> Option<u32> {
    let digits = Some(text.as_ref()).filter(|digits| (1..=9).contains(&digits.len()))?;
    digits.iter().try_fold(0, |number, byte| {
        let digit = byte.wrapping_sub(b'0');
        (digit < 10).then(|| number * 10 + u32::from(digit))
    })
}

pub const MINUTES_PER_DAY: i32 = 24 * 60;

/// A wall-clock time, which can run past 24:00.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Time {
    pub minutes: i32,
    /// It has a minus sign: nobody may get on, or off.
    pub is_closed: bool,
}

impl Time {
    /// From `HHHMM` or `-HHHMM`.
    #[inline]
    pub fn parse(text: &str) -> Option<Self> {
        let signed = text.strip_prefix('-');
        let digits = number(signed.map_or(text, str::trim_ascii_start))?;
        Self::new(digits, signed.is_some())
    }

    #[inline]
    fn new(digits: u32, is_closed: bool) -> Option<Self> {
        let minutes = (digits / 100 * 60 + digits % 100) as i32;
        (digits % 100 < 60 && digits < 100_000).then_some(Self { minutes, is_closed })
    }
}

/// The values of a line such as `K "SBB" V 'L'Express'`, each after its letter.
pub fn quoted_values(mut text: &str) -> impl Iterator<Item = (&str, &str)> {
    std::iter::from_fn(move || {
        let (letter, rest) = text.trim_ascii_start().split_once(' ')?;
        let rest = rest.trim_ascii_start();
        let quote = rest.chars().next().filter(|_| !letter.starts_with('%'))?;
        let (value, rest) = match rest.strip_prefix(['"', '\'']) {
            Some(inside) => {
                let is_last =
                    |at: &usize| inside[at + 1..].bytes().next().is_none_or(|it| it <= b' ');
                let end = inside
                    .match_indices(quote)
                    .map(|(at, _)| at)
                    .find(is_last)?;
                (&inside[..end], &inside[end + 1..])
            }
            None => rest.split_once(' ').unwrap_or((rest, "")),
        };
        text = rest;
        Some((letter, value.trim_ascii()))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: prop::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn cells_count_characters(text in "[a1 üß€😀%-]{0,30}", column in 0..35usize, width in 0..9usize) {
            let line = Line::new(&text, 1);
            let characters = text.chars().take_while(|it| *it != '%');
            let cell: String = characters.skip(column).take(width).collect();
            prop_assert_eq!(line.get(Cell(column, width)), cell.trim());
            prop_assert!(line.aligned(Cell(column, width)).is_none_or(|it| it == cell.trim()));
            prop_assert!(line.full_number(Cell(column, width)).is_none_or(|it| cell.parse() == Ok(it)));
            prop_assert!(line.time(column).flatten().is_none_or(|it| it.minutes >= 0));
        }
    }

    #[test]
    fn a_time_must_end_in_its_last_column() {
        let time = |text| {
            Line::new(text, 1)
                .time(0)
                .map(|it| it.map(|it| (it.minutes, it.is_closed)))
        };
        assert_eq!(time(" 05716"), Some(Some((57 * 60 + 16, false))));
        assert_eq!(time("-00000 x"), Some(Some((0, true))));
        assert_eq!(time("   "), Some(None));
        for slipped in [" 013", "  01336", "01336  ", " 01361"] {
            assert_eq!(time(slipped), None, "{slipped:?}");
        }
    }

    #[test]
    fn quotes_may_hold_quotes_and_percent_signs() {
        let values: Vec<_> = quoted_values(r#"K AB L 'L'Est' V "100 % Bus" % N "x""#).collect();
        assert_eq!(values, [("K", "AB"), ("L", "L'Est"), ("V", "100 % Bus")]);
    }
}
