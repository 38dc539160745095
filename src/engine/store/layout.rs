//! Where things are in the output folder, and how names become paths.

use std::borrow::Cow;
use std::fmt::Write;

pub const STAMP_ENDING: &str = ".finished";

/// File systems allow 255 bytes, and the stamp's name is longer than the folder's.
pub const MAX_NAME_BYTES: usize = 240;

#[derive(Debug)]
pub struct Layout {
    /// Relative to the root, unless it lies outside.
    pub output: String,
}

impl Layout {
    pub fn new(output: String) -> Self {
        Self { output }
    }

    pub fn folder(&self, rule: &str, item: Option<&str>) -> String {
        match item {
            Some(item) => [&self.output, "/", rule, "/", &encode(item)].concat(),
            None => [&self.output, "/", rule].concat(),
        }
    }

    /// One of mimport's own files.
    pub fn own(&self, name: &str) -> String {
        format!("{}/.mimport/{name}", self.output)
    }

    pub fn log(&self, folder: &str) -> String {
        self.own(&format!(
            "logs/{}.log",
            self.within(folder).unwrap_or(folder)
        ))
    }

    pub fn state(&self, folder: &str) -> String {
        self.own(&format!("state/{}", self.within(folder).unwrap_or(folder)))
    }

    /// `path` relative to the output folder, if it lies in there.
    pub fn within<'p>(&self, path: &'p str) -> Option<&'p str> {
        below(path, &self.output)
    }
}

/// `path` relative to `folder`, if it lies in there. The folder itself gives the empty text.
pub fn below<'p>(path: &'p str, folder: &str) -> Option<&'p str> {
    let rest = path.strip_prefix(folder)?;
    rest.strip_prefix('/').or(rest.is_empty().then_some(rest))
}

pub fn stamp_of(folder: &str) -> String {
    [folder, STAMP_ENDING].concat()
}

pub fn join(folder: &str, name: &str) -> String {
    match (folder, name) {
        ("." | "", _) => name.to_owned(),
        (_, "") => folder.to_owned(),
        ("/", _) => ["/", name].concat(),
        _ => [folder, "/", name].concat(),
    }
}

/// What the paths below `folder` start with.
pub fn prefix(folder: &str) -> String {
    match folder {
        "." => String::new(),
        "/" => folder.to_owned(),
        _ => format!("{folder}/"),
    }
}

/// The folder that holds `path`, and its name in there.
pub fn split(path: &str) -> (&str, &str) {
    match path.rsplit_once('/') {
        Some(("", name)) => ("/", name),
        Some(parts) => parts,
        None => (".", path),
    }
}

/// Any text as one file name that is neither hidden nor a stamp.
pub fn encode(name: &str) -> Cow<'_, str> {
    let stamp_dot = name.strip_suffix(STAMP_ENDING).map(str::len);
    let is_special = |(at, c): (usize, char)| {
        c == '/' || c == '%' || c.is_control() || (c == '.' && (at == 0 || Some(at) == stamp_dot))
    };
    if !name.char_indices().any(is_special) {
        return name.into();
    }
    let mut encoded = String::new();
    for (at, c) in name.char_indices() {
        if is_special((at, c)) {
            c.encode_utf8(&mut [0; 4])
                .bytes()
                .for_each(|byte| _ = write!(encoded, "%{byte:02X}"));
        } else {
            encoded.push(c);
        }
    }
    encoded.into()
}

pub fn decode(file_name: &str) -> Cow<'_, str> {
    percent_encoding::percent_decode_str(file_name).decode_utf8_lossy()
}

pub fn is_short_enough(name: &str) -> bool {
    name.len() <= MAX_NAME_BYTES / 3 || encode(name).len() <= MAX_NAME_BYTES
}

/// `path` without `.`, doubled or final slashes. `..` stays, as it may pass through a link.
pub fn tidy(path: &str) -> Cow<'_, str> {
    let is_name = |name: &&str| !name.is_empty() && *name != ".";
    let start = if path.starts_with('/') { "/" } else { "" };
    if path[start.len()..].split('/').all(|name| is_name(&name)) {
        return path.into();
    }
    let tidy = start.to_owned()
        + &path
            .split('/')
            .filter(is_name)
            .collect::<Vec<_>>()
            .join("/");
    if tidy.is_empty() {
        ".".into()
    } else {
        tidy.into()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn any_name_is_one_plain_file_name(name in r"(\PC|[./%\n\x00]|\.finished){1,12}") {
            let encoded = encode(&name);
            prop_assert!(!encoded.contains(['/', '\n', '\0']));
            prop_assert!(!encoded.starts_with('.') && !encoded.ends_with(STAMP_ENDING));
            prop_assert_eq!(decode(&encoded), name.as_str());
        }
    }
}
