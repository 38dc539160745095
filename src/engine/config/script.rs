//! A `run` string as a script in which every value is a shell variable, and so never code.

use std::fmt::Write;

use super::shell_scan;
use super::template::{Part, Placeholder, Template, Values};
use crate::engine::error::{Error, Result};

/// Words that only a shell understands, or that it runs differently from the program of that name.
pub const SHELL_WORDS: &str = ". : [ alias bg bind break builtin caller case cd command compgen \
    complete compopt continue coproc declare dirs disown do done echo elif else enable esac eval \
    exec exit export false fc fg fi for function getopts hash help history if in jobs kill let \
    local logout mapfile popd printf pushd pwd read readarray readonly return select set shift \
    shopt source suspend test then time times trap true type typeset ulimit umask unalias unset \
    until wait while";

#[derive(Debug)]
pub struct Script {
    pub template: Template,
    /// The text, with hole `n` replaced by a use of the variable `__mimport_n`.
    pub body: String,
    pub holes: Vec<Hole>,
    pub words: Vec<Word>,
    /// Whether it is more than words: a pipe, a redirect, a variable, a glob.
    pub has_syntax: bool,
    /// Whether it evaluates anything, which variables and functions may carry any value into.
    pub has_arithmetic: bool,
}

#[derive(Debug)]
pub struct Hole {
    pub placeholder: Placeholder,
    /// It stands as a bare word, so a list gives one word per entry.
    pub is_word: bool,
    /// The shell evaluates it as arithmetic, which would run commands in array subscripts.
    pub is_arithmetic: bool,
    /// It stands inside arithmetic, where a leading zero would mean octal.
    pub is_operand: bool,
}

/// One word, without its quotes.
#[derive(Debug)]
pub struct Word {
    pub template: Template,
    pub holes: Vec<usize>,
    pub starts_command: bool,
    pub is_written_to: bool,
    /// It holds an expansion, so only the shell knows its text.
    pub is_computed: bool,
}

pub fn variable(hole: usize) -> String {
    format!("__mimport_{hole}")
}

fn is_shell_word(word: &str) -> bool {
    SHELL_WORDS.split_whitespace().any(|known| known == word)
}

/// `text` as one shell word.
pub fn quote(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-+.,/:@%".contains(c);
    match !text.is_empty() && text.chars().all(is_plain) {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

impl Script {
    pub fn parse(template: Template) -> Result<Self> {
        let mut script = shell_scan::scan(template)?;
        let program = script
            .words
            .first()
            .and_then(|word| word.template.literal());
        script.has_syntax |= program.is_none_or(|name| is_shell_word(name) || name.contains('='));
        Ok(script)
    }

    /// The program and its arguments, if a shell would do nothing but run them.
    pub fn without_shell(&self, values: Values) -> Option<Vec<String>> {
        let arguments = |word: &Word| match word.holes.as_slice() {
            [hole] if self.holes[*hole].is_word => word.template.words(values),
            _ => vec![word.template.text(values).into_owned()],
        };
        (!self.has_syntax).then(|| self.words.iter().flat_map(arguments).collect())
    }

    /// The text for bash.
    pub fn for_shell(&self, values: Values) -> Result<String> {
        let mut text = String::new();
        for (number, hole) in self.holes.iter().enumerate() {
            let (name, value) = (variable(number), values.get(&hole.placeholder));
            let integer = value.text().parse::<i64>().ok();
            let could_run = |text: &str| {
                text.split_once('[')
                    .is_some_and(|(_, subscript)| subscript.contains(['$', '`']))
            };
            if (hole.is_arithmetic && integer.is_none())
                || (self.has_arithmetic && could_run(&value.text()))
            {
                return Err(Error::failure(format!(
                    "`{{{}}}` may reach shell arithmetic, but `{}` is not an integer",
                    hole.placeholder,
                    value.text()
                ))
                .at(&self.template.span));
            }
            let _ = if let Some(integer) = integer.filter(|_| hole.is_operand) {
                write!(text, "{name}={integer}; ")
            } else if hole.is_word {
                let entries: Vec<String> = value.entries().map(|entry| quote(&entry)).collect();
                write!(text, "{name}=({}); ", entries.join(" "))
            } else {
                write!(text, "{name}={}; ", quote(&value.text()))
            };
        }
        if text.contains('\0') {
            return Err(Error::failure(
                "a value holds a NUL byte, which no command can take",
            ));
        }
        Ok(text + &self.body)
    }

    /// The command with its values put in, for people to read.
    pub fn for_people(&self, values: Values) -> String {
        let mut holes = self.holes.iter().peekable();
        let shown = self.template.parts.iter().map(|part| match part {
            Part::Text(text) => text.clone(),
            Part::Hole(placeholder) => {
                let value = values.get(placeholder);
                match holes.next_if(|hole| hole.placeholder == *placeholder) {
                    Some(hole) if hole.is_word => value
                        .entries()
                        .map(|entry| quote(&entry))
                        .collect::<Vec<_>>()
                        .join(" "),
                    _ => value.text().into_owned(),
                }
            }
        });
        shown.collect::<String>().trim().to_owned()
    }
}
