//! What tells one version of a remote file from another, and the conditions made of it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ureq::http::HeaderMap;
use ureq::http::header::{
    DATE, ETAG, HeaderName, IF_MODIFIED_SINCE, IF_NONE_MATCH, IF_RANGE, LAST_MODIFIED, RANGE,
};
use url::Url;

use super::client::{text, time};
use super::location::{Location, place_of};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Version {
    /// The identity of the location that was asked.
    source: String,
    /// Where its redirects ended. A date says nothing about a file elsewhere.
    place: String,
    pub etag: Option<String>,
    modified: Option<String>,
}

impl Version {
    pub fn of(location: &Location, url: &Url, headers: &HeaderMap) -> Self {
        // A file that changed in the second of the answer can change again under the same date.
        let now = time(headers, DATE)
            .unwrap_or_else(Timestamp::now)
            .as_second();
        let is_settled = time(headers, LAST_MODIFIED).is_some_and(|time| time.as_second() < now);
        Self {
            source: location.identity(),
            place: place_of(url),
            etag: text(headers, ETAG).map(String::from),
            modified: text(headers, LAST_MODIFIED)
                .filter(|_| is_settled)
                .map(String::from),
        }
    }

    pub fn is_from(&self, location: &Location) -> bool {
        self.source == location.identity()
    }

    fn date_at(&self, url: &Url) -> Option<&str> {
        self.modified
            .as_deref()
            .filter(|_| self.place == place_of(url))
    }

    /// What vouches for every byte. A weak tag does not, and it forbids going by the date.
    fn strong_at(&self, url: &Url) -> Option<&str> {
        match &self.etag {
            Some(etag) => Some(etag.as_str()).filter(|etag| !etag.starts_with("W/")),
            None => self.date_at(url),
        }
    }

    pub fn can_resume_at(&self, url: &Url) -> bool {
        self.strong_at(url).is_some()
    }

    /// Asks for the file unless it is still this version.
    pub fn unless_current(&self, url: &Url) -> HeaderMap {
        // Some servers go by the date even where the tag differs, so they get the better one alone.
        match &self.etag {
            Some(etag) => headers([(IF_NONE_MATCH, Some(etag))]),
            None => headers([(IF_MODIFIED_SINCE, self.date_at(url))]),
        }
    }

    /// Asks for the rest of this version, or else the whole of the new one.
    pub fn rest_from(&self, url: &Url, offset: u64) -> HeaderMap {
        let (strong, range) = (self.strong_at(url), format!("bytes={offset}-"));
        headers([(IF_RANGE, strong), (RANGE, strong.and(Some(&range)))])
    }

    /// Whether a 304 names another version, as it does for a file put back to an older one.
    pub fn is_contradicted_by(&self, answer: &HeaderMap) -> bool {
        let (ours, theirs) = match &self.etag {
            Some(etag) => (Some(etag.as_str()), text(answer, ETAG)),
            None => (self.modified.as_deref(), text(answer, LAST_MODIFIED)),
        };
        let bare = |tag: &str| tag.trim_start_matches("W/").to_owned();
        theirs.is_some() && ours.map(bare) != theirs.map(bare)
    }

    /// Whether a part is of this version. Not every server that serves ranges heeds `If-Range`.
    pub fn is_confirmed_by(&self, url: &Url, answer: &HeaderMap) -> bool {
        let theirs = text(
            answer,
            if self.etag.is_some() {
                ETAG
            } else {
                LAST_MODIFIED
            },
        );
        theirs.is_some() && theirs == self.strong_at(url)
    }
}

fn headers<const N: usize>(list: [(HeaderName, Option<&str>); N]) -> HeaderMap {
    let given = list
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?.parse().ok()?)));
    given.collect()
}
