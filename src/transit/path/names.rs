//! Compares the names that a timetable and a map give to stops and lines.

use crate::transit::schedule::plain;

/// A stop's name, without letter case and punctuation.
pub struct Name(String);

impl Name {
    pub fn new(name: &str) -> Self {
        Self(plain(name))
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        self.0.split_whitespace()
    }

    /// Whether most of the shorter name is in the longer, where words may be cut short. One side
    /// often adds the town, or a word such as "station".
    pub fn resembles(&self, other: &Self) -> bool {
        let (short, long) = match self.0.len() <= other.0.len() {
            true => (self, other),
            false => (other, self),
        };
        let abbreviates = |a: &str, b: &str| a.len() >= 3 && b.starts_with(a);
        let is_shared = |a: &&str| {
            let mut words = long.words();
            words.any(|b| *a == b || abbreviates(a, b) || abbreviates(b, a))
        };
        let shared: usize = short.words().filter(is_shared).map(str::len).sum();
        3 * shared > 2 * short.words().map(str::len).sum::<usize>()
    }
}

/// One spelling for `S 1` and `s1`, and for `007` and `7`.
pub fn line_key(name: &str) -> String {
    let key = plain(name).replace(' ', "");
    key.trim_start_matches('0').to_owned()
}

/// The keys under which a map may know a line, the likeliest first: the whole name, a word with
/// a digit (`24` of `Bus 24`), and if `may_drop_letters` the number alone (`2` of `M2`).
pub fn line_keys(name: &str, may_drop_letters: bool) -> impl Iterator<Item = String> {
    let is_digit = |it: char| it.is_ascii_digit();
    let words = name.split_whitespace();
    let word = words.filter(|word| word.contains(is_digit)).take(1);
    let number = name.split(|it| !is_digit(it)).find(|it| !it.is_empty());
    let spellings = [name].into_iter().chain(word.collect::<Vec<_>>());
    spellings
        .chain(number.filter(|_| may_drop_letters))
        .map(line_key)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stop_names_survive_towns_and_abbreviations() {
        let resembles = |a, b| Name::new(a).resembles(&Name::new(b));
        assert!(resembles("Zürich, Bahnhofstr.", "Bahnhofstrasse"));
        assert!(resembles("MARKET SQUARE (A)", "Market Square"));
        assert!(!resembles("Market Street", "Church Street"));
        assert!(!resembles("", "Market") && !resembles("", ""));
    }

    #[test]
    fn line_names_fall_back_to_their_numbers() {
        let keys = |name, loose| line_keys(name, loose).collect::<Vec<_>>();
        assert_eq!(keys("Bus 024", false), ["bus024", "24"]);
        assert_eq!(keys("M2", true), ["m2", "m2", "2"]);
    }
}
