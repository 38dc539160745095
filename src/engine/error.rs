//! Errors: a cause, the place in the configuration that it stems from, and what to do.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde::{Deserialize, Serialize};

pub type Result<T> = std::result::Result<T, Error>;

/// The text of one configuration file.
#[derive(Debug)]
pub struct SourceFile {
    pub name: String,
    pub text: String,
}

/// A stretch of a configuration file.
#[derive(Clone, Debug)]
pub struct Span {
    pub file: Arc<SourceFile>,
    pub range: Range<usize>,
}

impl Span {
    /// A configuration error that points here.
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::config(message).at(self)
    }
}

/// Why the engine could not do something.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Details {
    is_config: bool,
    message: String,
    #[serde(skip)]
    span: Option<Span>,
    hint: Option<String>,
}

impl Error {
    /// Bad usage or configuration.
    pub fn config(message: impl Into<String>) -> Self {
        let mut error = Self::failure(message);
        error.0.is_config = true;
        error
    }

    /// Something that went wrong while working.
    pub fn failure(message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            is_config: false,
            message: message.into(),
            span: None,
            hint: None,
        }))
    }

    /// Points at `span`, unless the error already points somewhere.
    pub fn at(mut self, span: &Span) -> Self {
        self.0.span.get_or_insert_with(|| span.clone());
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// Replaces the hint, if there is a better one.
    pub(crate) fn prefer(mut self, hint: Option<impl Into<String>>) -> Self {
        self.0.hint = hint.map(Into::into).or(self.0.hint.take());
        self
    }

    pub(crate) fn map_text(mut self, change: impl Fn(&str) -> String) -> Self {
        self.0.message = change(&self.0.message);
        self.0.hint = self.0.hint.as_deref().map(change);
        self
    }

    /// Names the node or input that the error is about.
    pub fn about(mut self, name: &str) -> Self {
        self.0.message = format!("{name}: {}", self.0.message);
        self
    }

    /// Suggests the closest of `known` to `written`, or else lists them.
    pub fn suggest<S: AsRef<str>>(self, written: &str, known: impl IntoIterator<Item = S>) -> Self {
        const LISTED: usize = 30;
        let known: Vec<S> = known.into_iter().collect();
        let names = known.iter().map(AsRef::as_ref);
        match closest(written, names.clone()) {
            Some(name) => self.hint(format!("did you mean `{name}`?")),
            None if !known.is_empty() => {
                let listed: Vec<&str> = names.take(LISTED).collect();
                let more = if known.len() > LISTED { ", ..." } else { "" };
                self.hint(format!("choose from: {}{more}", listed.join(", ")))
            }
            None => self,
        }
    }

    /// The same error, as one that fails a node and lets the others go on.
    pub fn into_failure(mut self) -> Self {
        self.0.is_config = false;
        self
    }

    pub fn is_config(&self) -> bool {
        self.0.is_config
    }

    /// The error as a terminal shows it, with the line that it points at.
    pub fn render(&self, colour: bool) -> String {
        let Details {
            message,
            span,
            hint,
            ..
        } = &*self.0;
        let mut group = Group::with_title(Level::ERROR.secondary_title(message));
        if let Some(Span { file, range }) = span {
            let mark = AnnotationKind::Primary.span(range.clone());
            group = group.element(
                Snippet::source(&file.text)
                    .path(&file.name)
                    .annotation(mark),
            );
        }
        if let Some(hint) = hint {
            group = group.element(Level::HELP.message(hint));
        }
        let renderer = if colour {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        renderer.render(&[group])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Details {
            message,
            span,
            hint,
            ..
        } = &*self.0;
        write!(out, "{message}")?;
        if let Some(Span { file, range }) = span {
            let before = file.text.bytes().take(range.start);
            let line = before.filter(|&byte| byte == b'\n').count() + 1;
            write!(out, " ({}:{line})", file.name)?;
        }
        hint.iter().try_for_each(|hint| write!(out, "; {hint}"))
    }
}

impl std::error::Error for Error {}

/// The one of `names` that `written` is likely a slip for.
pub fn closest<'n>(written: &str, names: impl Iterator<Item = &'n str>) -> Option<&'n str> {
    let written = written.to_lowercase();
    let distance = |name: &str| {
        let name = name.to_lowercase();
        let edits = strsim::damerau_levenshtein(&written, &name);
        let is_prefix = written.starts_with(&name) || name.starts_with(&written);
        if is_prefix && name.len().min(written.len()) > 1 {
            edits.min(2)
        } else {
            edits
        }
    };
    let (edits, name) = names.map(|name| (distance(name), name)).min()?;
    (edits <= 2 && edits < written.len()).then_some(name)
}

/// Turns the operating system's errors into failures that name the path.
pub trait Attempted<T> {
    fn cannot(self, verb: &str, path: impl fmt::Display) -> Result<T>;
}

impl<T, E: fmt::Display> Attempted<T> for std::result::Result<T, E> {
    fn cannot(self, verb: &str, path: impl fmt::Display) -> Result<T> {
        self.map_err(|cause| Error::failure(format!("cannot {verb} {path}: {cause}")))
    }
}
