//! What the text of a URL tells without asking anybody, and while it may still hold `{secret.NAME}`.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex_lite::Regex;

const SCHEMES: [&str; 3] = ["http", "https", "s3"];

/// The name of a download whose URL suggests none that is usable.
const DEFAULT_NAME: &str = "download";
const MAX_NAME_BYTES: usize = 200;

/// The variables that give access to S3 and are secret.
pub const S3_SECRETS: &[&str] = &[
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
];

/// The variables that say where S3 is, and where its keys come from.
pub const S3_SETTINGS: &[&str] = &[
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "AWS_ENDPOINT_URL_S3",
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT",
    "AWS_EC2_METADATA_DISABLED",
    "AWS_EC2_METADATA_SERVICE_ENDPOINT",
];

/// The parts of an `http`, `https` or `s3` URL that may be shown.
#[derive(Clone, Copy, Debug)]
pub struct Address<'a> {
    /// In lower case.
    pub scheme: &'static str,
    /// With its port and without a login; for S3, the bucket.
    pub host: &'a str,
    /// Without the first slash and the query. For S3, the key, in which `?` and `%` are plain text.
    pub path: &'a str,
}

impl<'a> Address<'a> {
    /// None for any other text.
    pub fn of(url: &'a str) -> Option<Self> {
        let (scheme, mut rest) = url.trim().split_once("://")?;
        let scheme = *SCHEMES.iter().find(|it| it.eq_ignore_ascii_case(scheme))?;
        if scheme != "s3" {
            rest = rest.split(['?', '#']).next()?;
        }
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let host = authority.rsplit('@').next()?;
        Some(Self { scheme, host, path })
    }

    /// Whether it stands for all S3 objects whose keys start so.
    pub fn is_prefix(&self) -> bool {
        self.scheme == "s3" && (self.path.is_empty() || self.path.ends_with('/'))
    }
}

/// A text in whose URLs the logins and queries are replaced by stars.
pub fn masked(text: &str) -> String {
    static PARTS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        let patterns = [r#"(://)[^\s/'"]+(@)"#, r#"(://[^\s?'"]+\?)[^\s'"]+"#];
        patterns.map(|pattern| Regex::new(pattern).expect("the patterns are valid"))
    });
    let mask = |text: String, part: &Regex| part.replace_all(&text, "$1***$2").into_owned();
    PARTS.iter().fold(text.to_owned(), mask)
}

/// The name of the file that `url` gives, which is one plain file name whatever the URL holds.
pub fn file_name(url: &str) -> String {
    let name = Address::of(url).map(|address| {
        let last = address.path.rsplit('/').next().unwrap_or_default();
        match address.scheme {
            "s3" => last.to_owned(),
            _ => percent_decode_str(last).decode_utf8_lossy().into_owned(),
        }
    });
    let is_plain = |name: &String| {
        (1..=MAX_NAME_BYTES).contains(&name.len())
            && !name.starts_with('.')
            && !name.contains(|it: char| it.is_control() || "/{}".contains(it))
    };
    name.filter(is_plain).unwrap_or_else(|| DEFAULT_NAME.into())
}

/// The name that a rule gives its one output file. An S3 prefix has none: it fills the folder.
pub fn output_name(url: &str) -> Option<String> {
    let is_prefix = Address::of(url).is_some_and(|address| address.is_prefix());
    (!is_prefix).then(|| file_name(url))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_file_is_named_by_the_end_of_the_path() {
        for (url, name) in [
            ("https://a.test/x/Z%C3%BCrich.zip?v=a/b#c", "Zürich.zip"),
            (" HTTP://me:pw@a.test:81/map.osm.pbf ", "map.osm.pbf"),
            ("s3://bucket/a/50%25?.csv", "50%25?.csv"),
            ("https://a.test/feeds/", "download"),
            ("https://a.test/..%2F..%2Fx", "download"),
            ("{secret.URL}", "download"),
        ] {
            assert_eq!(output_name(url).as_deref(), Some(name), "{url}");
        }
        assert_eq!(output_name("s3://bucket/a/"), None);
        assert_eq!(output_name("s3://bucket"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn no_url_names_a_file_outside_the_folder(url in r"(https|s3)://(\PC|[./@?]|%2[EeFf]|%00){0,12}") {
            let name = file_name(&url);
            prop_assert!(!name.is_empty() && !name.starts_with('.') && !name.contains(['/', '\0']));
        }
    }
}
