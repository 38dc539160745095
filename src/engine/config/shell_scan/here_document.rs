//! Here-documents. A quoted one that holds values becomes an unquoted one with escapes.

use super::{Scanner, Token, ends_word};
use crate::engine::error::Result;

pub(super) struct HereDocument {
    delimiter: String,
    strips_tabs: bool,
    is_quoted: bool,
    /// The unquoted delimiter that replaces a quoted one, so that variables expand.
    replacement: Option<String>,
}

impl Scanner {
    /// What follows `<<`.
    pub(super) fn here_document_start(&mut self) {
        let strips_tabs = self.take('-');
        while self.take(' ') || self.take('\t') {}
        let start = self.body.len();
        let (mut delimiter, mut is_quoted, mut open_quote) = (String::new(), false, None);
        while let Some(c) = self
            .peek()
            .filter(|&c| open_quote.is_some() || !ends_word(c))
        {
            self.next();
            match c {
                _ if open_quote == Some(c) => open_quote = None,
                '\'' | '"' | '\\' if open_quote.is_none() => {
                    is_quoted = true;
                    open_quote = Some(c).filter(|&c| c != '\\');
                }
                _ => delimiter.push(c),
            }
        }
        let has_holes = self.last_hole >= Some(self.at);
        let replacement = (is_quoted && has_holes).then(|| format!("__mimport_end_{}", self.at));
        if let Some(replacement) = &replacement {
            self.body.replace_range(start.., replacement);
        }
        self.here_documents.push(HereDocument {
            delimiter,
            strips_tabs,
            is_quoted,
            replacement,
        });
    }

    pub(super) fn here_document_bodies(&mut self) -> Result<()> {
        for document in std::mem::take(&mut self.here_documents) {
            let newline = Token::Char('\n');
            let delimiter: Vec<Token> = document.delimiter.chars().map(Token::Char).collect();
            let mut end = self.at;
            for line in self.tokens[self.at..].split(|token| *token == newline) {
                let tabs = line
                    .iter()
                    .take_while(|token| document.strips_tabs && **token == Token::Char('\t'));
                if line[tabs.count()..] == delimiter {
                    break;
                }
                end = self.tokens.len().min(end + line.len() + 1);
            }
            if document.is_quoted {
                self.literal_lines(end, document.replacement.is_some());
            } else {
                self.expanding_text(None, end)?;
            }
            self.word = None;
            self.starts_command = true;
            let start = self.body.len();
            self.comment();
            if let Some(replacement) = &document.replacement {
                self.body.replace_range(start.., replacement);
            }
            self.take('\n');
        }
        Ok(())
    }

    fn literal_lines(&mut self, end: usize, escapes: bool) {
        while self.at < end {
            if escapes && self.peek().is_some_and(|c| "\\$`".contains(c)) {
                self.body.push('\\');
            }
            if let Some(Token::Hole(placeholder)) = self.next() {
                self.hole(placeholder, "", "", false);
            }
        }
    }
}
