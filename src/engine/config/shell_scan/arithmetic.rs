//! The places where bash evaluates text as arithmetic, and would run what a value holds.

use std::collections::HashSet;

use super::{Scanner, Token, is_name};
use crate::engine::config::script::Word;
use crate::engine::config::template::Part;
use crate::engine::error::Result;

const COMPARISONS: [&str; 6] = ["-eq", "-ne", "-lt", "-le", "-gt", "-ge"];

impl Scanner {
    /// Scans until `open_count` brackets are closed.
    pub(super) fn arithmetic(
        &mut self,
        open: char,
        close: char,
        mut open_count: usize,
    ) -> Result<()> {
        self.arithmetic.push(' ');
        while open_count > 0 {
            match self.next() {
                Some(Token::Char('$')) if self.peek() == Some('(') => self.dollar()?,
                Some(Token::Char(c)) => {
                    open_count = open_count + usize::from(c == open) - usize::from(c == close);
                    self.arithmetic.push(c);
                }
                Some(Token::Hole(placeholder)) => self.hole(placeholder, "", "", true),
                None => break,
            }
        }
        Ok(())
    }

    /// Marks the values in `let`, `declare -i` and the comparisons of `[[ ]]`, and those that are
    /// assigned to a variable which arithmetic then reads. Whether the script evaluates anything at all.
    pub(super) fn mark_arithmetic_words(&mut self) -> bool {
        let start = |word: &Word| match word.template.parts.first() {
            Some(Part::Text(text)) => text.clone(),
            _ => String::new(),
        };
        let starts: Vec<String> = self.words.iter().map(start).collect();
        let mut evaluated = vec![false; starts.len()];
        let (mut in_test, mut command, mut all_arguments) = (false, "", false);
        for (at, text) in starts.iter().map(String::as_str).enumerate() {
            if self.words[at].starts_command {
                (command, all_arguments) = (text, text == "let");
            }
            in_test = text == "[[" || (in_test && text != "]]");
            all_arguments |= ["declare", "local", "typeset"].contains(&command)
                && text.starts_with('-')
                && text.contains('i');
            evaluated[at] |= all_arguments;
            if in_test && COMPARISONS.contains(&text) {
                evaluated[at - 1..starts.len().min(at + 2)].fill(true);
            }
        }
        let texts = starts
            .iter()
            .zip(&evaluated)
            .filter(|(_, evaluated)| **evaluated);
        let texts = texts.map(|(text, _)| text).chain([&self.arithmetic]);
        let names: HashSet<&str> = texts.flat_map(|text| text.split(|c| !is_name(c))).collect();
        for ((word, text), evaluated) in self.words.iter().zip(&starts).zip(&evaluated) {
            let assigned = text
                .split_once('=')
                .map(|(name, _)| name.trim_end_matches('+'));
            if *evaluated || assigned.is_some_and(|name| !name.is_empty() && names.contains(name)) {
                word.holes
                    .iter()
                    .for_each(|&hole| self.holes[hole].is_arithmetic = true);
            }
        }
        let takes_names = |text: &String| {
            ["-v", "-n", "read", "unset"].contains(&text.as_str())
                || text.trim_start_matches(is_name).starts_with('[') && text.len() > 2
        };
        !self.arithmetic.is_empty() || evaluated.contains(&true) || starts.iter().any(takes_names)
    }
}
