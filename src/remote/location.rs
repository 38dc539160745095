//! A URL with its headers and secrets, and the form of it that messages may show.

use std::fmt;

use anyhow::{Result, anyhow, bail};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256};
use ureq::http::{HeaderMap, HeaderName, HeaderValue};
use url::{Position, Url};

use crate::formats::address::Address;

/// `%` stays, since providers often hand out keys that are encoded already.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~')
    .remove(b'%');

/// Gives the value of a `{secret.NAME}`.
pub type Secrets<'a> = &'a dyn Fn(&str) -> Result<String>;

/// A file on an HTTP server, or an S3 object or prefix.
#[derive(Clone)]
pub struct Location {
    /// With `{secret.NAME}` in place of each secret.
    written: String,
    pub(super) target: Target,
    pub(super) headers: HeaderMap,
}

#[derive(Clone)]
pub(super) enum Target {
    Http(Url),
    S3 { bucket: String, key: String },
}

impl Location {
    /// Reads an `http://`, `https://` or `s3://` URL.
    pub fn parse(url: &str) -> Result<Self> {
        Self::with_secrets(url, &|name| bail!("`{{secret.{name}}}` has no value here"))
    }

    /// Reads a URL in which `secrets` gives the value of each `{secret.NAME}`.
    pub fn with_secrets(written: &str, secrets: Secrets) -> Result<Self> {
        let written = written.trim();
        let text = fill(written, secrets, |before, secret, after| {
            // Elsewhere it may be a whole URL, path or query, whose separators must stay.
            let is_in_login = after.split('/').next().is_some_and(|it| it.contains('@'));
            match before.ends_with('=') || (is_in_login && !before.is_empty()) {
                true => utf8_percent_encode(&secret, ESCAPED).to_string(),
                false => secret,
            }
        })?;
        let invalid = |why: &dyn fmt::Display| anyhow!("`{}` is not a URL: {why}", shown(written));
        let target = match Address::of(&text) {
            None => return Err(invalid(&"start it with https://, http:// or s3://")),
            Some(Address { host: "", .. }) => return Err(invalid(&"it has no host")),
            Some(Address {
                scheme: "s3",
                host,
                path,
            }) => Target::S3 {
                bucket: host.to_owned(),
                key: path.to_owned(),
            },
            Some(_) => Target::Http(Url::parse(&text).map_err(|cause| invalid(&cause))?),
        };
        Ok(Self {
            written: written.to_owned(),
            target,
            headers: HeaderMap::new(),
        })
    }

    /// Adds a header to every request for it. The value may hold `{secret.NAME}`.
    pub fn add_header(&mut self, name: &str, value: &str, secrets: Secrets) -> Result<()> {
        let value = fill(value, secrets, |_, secret, _| secret)?;
        match (
            HeaderName::try_from(name),
            HeaderValue::try_from(value.trim()),
        ) {
            (Ok(name), Ok(value)) => drop(self.headers.insert(name, value)),
            (Err(_), _) => bail!("`{name}` cannot name a header"),
            (_, Err(_)) => bail!("the header `{name}` holds a line break or control character"),
        }
        Ok(())
    }

    pub fn is_s3(&self) -> bool {
        matches!(self.target, Target::S3 { .. })
    }

    /// Whether it stands for all S3 objects whose keys start so.
    pub fn is_prefix(&self) -> bool {
        matches!(&self.target, Target::S3 { key, .. } if key.is_empty() || key.ends_with('/'))
    }

    /// The file at the relative `path` in this folder or prefix, with the same query and headers.
    pub fn join(&self, path: &str) -> Result<Self> {
        if !is_inside(path) {
            bail!("{path:?} is not a path inside {self}");
        }
        let mut joined = self.clone();
        joined.written = format!("{}/{path}", shown(&self.written).trim_end_matches('/'));
        match &mut joined.target {
            Target::S3 { key, .. } if self.is_prefix() => key.push_str(path),
            Target::S3 { key, .. } => *key = format!("{key}/{path}"),
            Target::Http(url) => {
                if let Ok(mut segments) = url.path_segments_mut() {
                    segments.pop_if_empty().extend(path.split('/'));
                }
            }
        }
        Ok(joined)
    }

    /// Tells it from other locations in a file, and stays the same when a key or password changes.
    pub(crate) fn identity(&self) -> String {
        let place = match &self.target {
            Target::Http(url) => place_of(url),
            Target::S3 { bucket, key } => format!("{bucket}/{key}"),
        };
        digest(&format!("{} {place}", self.written))
    }
}

/// Whether `path` is relative, and none of its parts is empty, `.` or `..`.
pub(super) fn is_inside(path: &str) -> bool {
    !path.contains('\0') && path.split('/').all(|name| !["", ".", ".."].contains(&name))
}

/// Tells the host and path of one URL from those of others, without showing them.
pub(super) fn place_of(url: &Url) -> String {
    digest(&url[Position::BeforeHost..Position::AfterPath])
}

pub(super) fn digest(text: &str) -> String {
    crate::formats::checksum::hex(&Sha256::digest(text)[..12])
}

/// `text` with its secrets put in. `escape` sees each between the text before and after it.
fn fill(text: &str, secrets: Secrets, escape: fn(&str, String, &str) -> String) -> Result<String> {
    let (mut filled, mut rest) = (String::new(), text);
    while let Some((before, hole)) = rest.split_once("{secret.")
        && let Some((name, after)) = hole.split_once('}')
    {
        filled += before;
        filled += &escape(&filled, secrets(name)?, after);
        rest = after;
    }
    Ok(filled + rest)
}

/// Logins and queries often hold keys that nobody declared as secrets.
fn shown(written: &str) -> String {
    match Address::of(written) {
        Some(Address { scheme, host, path }) => format!("{scheme}://{host}/{path}"),
        None => {
            let bare = written.split('?').next().unwrap_or_default();
            bare.rsplit('@').next().unwrap_or_default().to_owned()
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&shown(&self.written))
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

#[cfg(test)]
mod tests {
    use percent_encoding::percent_decode_str;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn a_secret_arrives_as_it_is_and_is_never_shown(secret in r"KEY[ -$&-~é]{0,12}") {
            let written = "https://me:{secret.K}@a.test/feed.zip?key={secret.K}&v=1";
            let location = Location::with_secrets(written, &|_| Ok(secret.clone())).unwrap();
            let Target::Http(url) = &location.target else { panic!("not HTTP") };
            let query: Vec<_> = url.query_pairs().map(|(_, value)| value.into_owned()).collect();
            prop_assert_eq!(query, [secret.as_str(), "1"]);
            prop_assert_eq!(percent_decode_str(url.password().unwrap()).decode_utf8_lossy(), secret);
            prop_assert_eq!(location.to_string(), "https://a.test/feed.zip");
        }
    }

    #[test]
    fn a_joined_path_stays_inside() {
        let folder = Location::parse("s3://bucket/a").unwrap();
        assert_eq!(
            folder.join("b/c d").unwrap().to_string(),
            "s3://bucket/a/b/c d"
        );
        for path in ["../b", "/b", "b//c", "b/./c", ""] {
            assert!(folder.join(path).is_err(), "{path}");
        }
    }
}
