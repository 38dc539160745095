//! Follows bash's quoting through a script, to spell each variable as its place requires.
//!
//! Values never enter the script's text. Where this scanner misjudges a place, a value may be
//! split into words or stay unexpanded, but it is still not run.

mod arithmetic;
mod here_document;

use self::here_document::HereDocument;
use super::script::{self, Hole, Script, Word};
use super::template::{Part, Placeholder, Template};
use crate::engine::error::{Result, Span};

const MAX_NESTING: usize = 100;

#[derive(Clone, PartialEq)]
enum Token {
    Char(char),
    Hole(Placeholder),
}

struct Scanner {
    tokens: Vec<Token>,
    at: usize,
    last_hole: Option<usize>,
    depth: usize,
    span: Span,
    body: String,
    holes: Vec<Hole>,
    words: Vec<Word>,
    has_syntax: bool,
    word: Option<Word>,
    starts_command: bool,
    is_written_to: bool,
    here_documents: Vec<HereDocument>,
    /// The text of all arithmetic, in which the script's own variables are evaluated too.
    arithmetic: String,
    has_text_subscripts: bool,
    is_in_double_quotes: bool,
}

pub fn scan(template: Template) -> Result<Script> {
    let mut tokens = Vec::new();
    let mut has_text_subscripts = false;
    for part in &template.parts {
        match part {
            Part::Text(text) => {
                has_text_subscripts |= ["declare -A", "local -A"]
                    .iter()
                    .any(|form| text.contains(form));
                tokens.extend(text.replace("\r\n", "\n").chars().map(Token::Char));
            }
            Part::Hole(placeholder) => tokens.push(Token::Hole(placeholder.clone())),
        }
    }
    let mut scanner = Scanner {
        last_hole: tokens.iter().rposition(|it| matches!(it, Token::Hole(_))),
        tokens,
        at: 0,
        depth: 0,
        span: template.span.clone(),
        body: String::new(),
        holes: Vec::new(),
        words: Vec::new(),
        has_syntax: false,
        word: None,
        starts_command: true,
        is_written_to: false,
        here_documents: Vec::new(),
        arithmetic: String::new(),
        has_text_subscripts,
        is_in_double_quotes: false,
    };
    scanner.commands(None)?;
    let has_arithmetic = scanner.mark_arithmetic_words() || has_text_subscripts;
    let Scanner {
        body,
        holes,
        words,
        has_syntax,
        ..
    } = scanner;
    let has_syntax = has_syntax || words.iter().skip(1).any(|word| word.starts_command);
    Ok(Script {
        template,
        body,
        holes,
        words,
        has_syntax,
        has_arithmetic,
    })
}

fn is_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn ends_word(c: char) -> bool {
    " \t\n|&;()<>".contains(c)
}

impl Scanner {
    fn peek(&self) -> Option<char> {
        match self.tokens.get(self.at)? {
            Token::Char(c) => Some(*c),
            Token::Hole(_) => None,
        }
    }

    /// The next token. A character is copied to the script as it is.
    fn next(&mut self) -> Option<Token> {
        let token = self.tokens.get(self.at)?.clone();
        self.at += 1;
        if let Token::Char(c) = token {
            self.body.push(c);
        }
        Some(token)
    }

    fn take(&mut self, wanted: char) -> bool {
        self.peek() == Some(wanted) && self.next().is_some()
    }

    fn word(&mut self) -> &mut Word {
        self.word.get_or_insert_with(|| Word {
            template: Template::new(&self.span),
            holes: Vec::new(),
            starts_command: std::mem::take(&mut self.starts_command),
            is_written_to: std::mem::take(&mut self.is_written_to),
            is_computed: false,
        })
    }

    fn letter(&mut self, c: char) {
        self.word().template.push_text(c.encode_utf8(&mut [0; 4]));
    }

    /// Writes a use of the next variable between `open` and `close`.
    fn hole(&mut self, placeholder: Placeholder, open: &str, close: &str, is_arithmetic: bool) {
        let number = self.holes.len();
        self.body += &format!("{open}${{{}}}{close}", script::variable(number));
        self.add_hole(Hole {
            placeholder,
            is_word: false,
            is_arithmetic,
            is_operand: is_arithmetic && open.is_empty(),
        });
    }

    fn add_hole(&mut self, hole: Hole) {
        let number = self.holes.len();
        let word = self.word();
        word.template
            .parts
            .push(Part::Hole(hole.placeholder.clone()));
        word.holes.push(number);
        self.holes.push(hole);
    }

    fn bare_hole(&mut self, placeholder: Placeholder, close: Option<char>) {
        let stands_alone = self.word.is_none()
            && (self.at == self.tokens.len()
                || self
                    .peek()
                    .is_some_and(|c| ends_word(c) || Some(c) == close));
        if stands_alone {
            // This spelling lets bash before 4.4 expand an empty list under `-u`.
            let name = script::variable(self.holes.len());
            self.body += &format!("${{{name}[@]+\"${{{name}[@]}}\"}}");
            return self.add_hole(Hole {
                placeholder,
                is_word: true,
                is_arithmetic: false,
                is_operand: false,
            });
        }
        let in_subscript = match self.word().template.parts.first() {
            Some(Part::Text(start)) => {
                start.trim_start_matches(is_name).starts_with('[') && !start.contains(']')
            }
            _ => false,
        };
        self.hole(
            placeholder,
            "\"",
            "\"",
            in_subscript && !self.has_text_subscripts,
        );
    }

    fn backslash(&mut self) {
        self.has_syntax = true;
        match self.peek() {
            Some('\n') => drop(self.next()),
            Some(c) => {
                self.next();
                self.letter(c);
            }
            // It must not escape the start of a variable.
            None => self.body.push('\\'),
        }
    }

    fn nested(&mut self, scan: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(self
                .span
                .error(format!("this command nests more than {MAX_NESTING} deep")));
        }
        self.has_syntax = true;
        self.word().is_computed = true;
        scan(self)?;
        self.depth -= 1;
        Ok(())
    }

    fn substitution(&mut self, close: char) -> Result<()> {
        self.nested(|scanner| {
            let outer = scanner.word.take();
            scanner.starts_command = true;
            let was_quoted = std::mem::take(&mut scanner.is_in_double_quotes);
            scanner.commands(Some(close))?;
            scanner.is_in_double_quotes = was_quoted;
            scanner.starts_command = false;
            scanner.word = outer;
            Ok(())
        })
    }

    fn commands(&mut self, close: Option<char>) -> Result<()> {
        let (mut parentheses, mut cases) = (0usize, 0usize);
        while let Some(token) = self.next() {
            let c = match token {
                Token::Char(c) => c,
                Token::Hole(placeholder) => {
                    self.bare_hole(placeholder, close);
                    continue;
                }
            };
            if let Some(word) = self.word.take_if(|_| ends_word(c) || Some(c) == close) {
                match word.template.literal().filter(|_| word.starts_command) {
                    Some("case") => cases += 1,
                    Some("esac") => cases = cases.saturating_sub(1),
                    Some(
                        "if" | "then" | "else" | "elif" | "do" | "while" | "until" | "{" | "!",
                    ) => {
                        self.starts_command = true;
                    }
                    _ => {}
                }
                self.words.push(word);
            }
            self.has_syntax |= "|&;()<>*?[]{}~!#".contains(c);
            match c {
                ' ' | '\t' => {}
                '`' if close == Some('`') => return Ok(()),
                ')' if close == Some(')') && parentheses == 0 && cases == 0 => return Ok(()),
                '(' if self.take('(') => {
                    self.nested(|scanner| scanner.arithmetic('(', ')', 2))?;
                }
                '(' | ')' | '|' | '&' | ';' | '\n' => {
                    parentheses =
                        (parentheses + usize::from(c == '(')).saturating_sub(usize::from(c == ')'));
                    (self.starts_command, self.is_written_to) = (true, false);
                    if c == '\n' {
                        self.here_document_bodies()?;
                    }
                }
                '>' => {
                    let _ = self.take('|') || self.take('&');
                    self.is_written_to = true;
                }
                '<' if self.take('<') => {
                    if !self.take('<') {
                        self.here_document_start();
                    }
                }
                '<' => {}
                '#' if self.word.is_none() => self.comment(),
                '\\' => self.backslash(),
                '\'' => self.single_quotes(false),
                '"' => self.expanding_text(Some('"'), self.tokens.len())?,
                '$' if self.take('\'') => self.single_quotes(true),
                '$' => self.dollar()?,
                '`' => self.substitution('`')?,
                _ => self.letter(c),
            }
        }
        self.words.extend(self.word.take());
        Ok(())
    }

    fn comment(&mut self) {
        while self.peek() != Some('\n') && self.next().is_some() {}
    }

    fn single_quotes(&mut self, has_escapes: bool) {
        self.has_syntax |= has_escapes;
        self.word();
        loop {
            match self.next() {
                Some(Token::Char('\'')) => return,
                Some(Token::Char('\\')) if has_escapes => self.backslash(),
                Some(Token::Char(c)) => self.letter(c),
                Some(Token::Hole(placeholder)) => {
                    self.hole(
                        placeholder,
                        "'\"",
                        if has_escapes { "\"$'" } else { "\"'" },
                        false,
                    );
                }
                None => return self.has_syntax = true,
            }
        }
    }

    /// Double quotes, or the lines of a here-document up to the token `end`.
    fn expanding_text(&mut self, close: Option<char>, end: usize) -> Result<()> {
        self.word();
        while self.at < end {
            match self.next() {
                Some(Token::Char(c)) if Some(c) == close => return Ok(()),
                Some(Token::Char('\\')) => self.backslash(),
                Some(Token::Char('$')) => {
                    let was_quoted = std::mem::replace(&mut self.is_in_double_quotes, true);
                    self.dollar()?;
                    self.is_in_double_quotes = was_quoted;
                }
                Some(Token::Char('`')) => self.substitution('`')?,
                Some(Token::Char(c)) => self.letter(c),
                Some(Token::Hole(placeholder)) => self.hole(placeholder, "", "", false),
                None => break,
            }
        }
        self.has_syntax = true;
        Ok(())
    }

    fn dollar(&mut self) -> Result<()> {
        if self.take('(') {
            return match self.take('(') {
                true => self.nested(|scanner| scanner.arithmetic('(', ')', 2)),
                false => self.substitution(')'),
            };
        }
        self.nested(|scanner| {
            if scanner.take('[') {
                return scanner.arithmetic('[', ']', 1);
            }
            if scanner.take('{') {
                return scanner.parameter();
            }
            if !scanner.take('#') {
                scanner.letter('$');
            }
            Ok(())
        })
    }

    /// What follows `${`.
    fn parameter(&mut self) -> Result<()> {
        while self.peek().is_some_and(|c| is_name(c) || c == '@') {
            self.next();
        }
        if !self.has_text_subscripts && self.take('[') {
            self.arithmetic('[', ']', 1)?;
        }
        if self.take(':') && !self.peek().is_some_and(|c| "-=?+".contains(c)) {
            return self.arithmetic('{', '}', 1);
        }
        loop {
            match self.next() {
                Some(Token::Char('}')) | None => return Ok(()),
                Some(Token::Char('\\')) => self.backslash(),
                Some(Token::Char('"')) => self.expanding_text(Some('"'), self.tokens.len())?,
                Some(Token::Char('$')) => self.dollar()?,
                Some(Token::Char('\'')) if !self.is_in_double_quotes => self.single_quotes(false),
                Some(Token::Char(_)) => {}
                Some(Token::Hole(placeholder)) => self.hole(placeholder, "\"", "\"", false),
            }
        }
    }
}
