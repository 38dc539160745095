//! Finds stops by `feed:id`, id or name, without touching the feeds that lack them.

use std::fmt;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use xxhash_rust::xxh3::xxh3_64;

use super::Schedule;
use crate::transit::model::Feed;

const MAX_SUGGESTIONS: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Key {
    pub hash: u32,
    pub feed: u32,
    pub stop: u32,
}

/// The error for text that names no stop, or is an id in several feeds.
#[derive(Debug)]
pub struct UnknownStop(String);

impl fmt::Display for UnknownStop {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for UnknownStop {}

fn hash(text: &str) -> u32 {
    xxh3_64(text.as_bytes()) as u32
}

/// A name without what people type differently: letter case, punctuation and spacing.
pub(crate) fn plain(name: &str) -> String {
    let mut plain = String::with_capacity(name.len());
    for word in name.split(|it: char| !it.is_alphanumeric()) {
        if !word.is_empty() && !plain.is_empty() {
            plain.push(' ');
        }
        plain.extend(word.chars().flat_map(char::to_lowercase));
    }
    plain
}

pub(super) fn keys_of(feed: &Feed) -> Vec<Key> {
    let keys = (0..).zip(feed.stops).flat_map(|(stop, record)| {
        let (id, name) = (feed.text(record.id), plain(feed.text(record.name)));
        let name = (!name.is_empty() && name != id).then(|| hash(&name));
        let key = move |hash| Key {
            hash,
            feed: 0,
            stop,
        };
        [Some(hash(id)), name].into_iter().flatten().map(key)
    });
    keys.collect()
}

impl Schedule {
    /// The indexes of feed and stop that `text` names: as `feed:id`, else as an id that only one
    /// feed has, else all stops of that name. If there is none, the error is an [`UnknownStop`].
    pub fn find_stops(&self, text: &str) -> Result<Vec<(u32, u32)>> {
        let text = text.trim();
        // Names of feeds and ids may both hold colons.
        for (colon, _) in text.match_indices(':') {
            if let Some(feed) = self.find_feed(&text[..colon])
                && let Some(stop) = self.feed(feed)?.find_stop(&text[colon + 1..])
            {
                return Ok(vec![(feed, stop)]);
            }
        }
        let by_id = self.matching(text, |feed, stop| feed.text(feed.stop(stop).id) == text)?;
        if by_id.len() > 1 {
            let (count, stops) = (by_id.len(), self.describe(&by_id)?);
            let message = format!("{count} feeds have a stop {text:?}; name one: {stops}");
            return Err(UnknownStop(message).into());
        }
        if !by_id.is_empty() {
            return Ok(by_id);
        }
        let name = plain(text);
        let has_name = |feed: &Feed, stop| plain(feed.text(feed.stop(stop).name)) == name;
        let by_name = self.matching(&name, has_name)?;
        if by_name.is_empty() {
            let mut message = format!("no stop has the id or name {text:?}");
            let similar = self.describe(&self.similar(&name)?)?;
            if !similar.is_empty() {
                message += &format!("; similar are {similar}");
            }
            return Err(UnknownStop(message).into());
        }
        Ok(by_name)
    }

    fn matching(&self, key: &str, is_it: impl Fn(&Feed, u32) -> bool) -> Result<Vec<(u32, u32)>> {
        let hash = hash(key);
        let first = self.keys.partition_point(|key| key.hash < hash);
        let mut found = Vec::new();
        for key in self.keys[first..].iter().take_while(|key| key.hash == hash) {
            if is_it(&self.feed(key.feed)?, key.stop) {
                found.push((key.feed, key.stop));
            }
        }
        Ok(found)
    }

    /// One stop each of the names that hold `name` or differ from it by two letters.
    fn similar(&self, name: &str) -> Result<Vec<(u32, u32)>> {
        let (mut found, mut names) = (Vec::new(), Vec::new());
        for (index, feed) in (0..).zip(self.feeds()) {
            let feed = feed?;
            for (stop, record) in (0..).zip(feed.stops) {
                let other = plain(feed.text(record.name));
                let is_near = || other.len().abs_diff(name.len()) <= 2 && name.len() > 4;
                let is_similar =
                    other.contains(name) || (is_near() && strsim::levenshtein(&other, name) <= 2);
                if is_similar && !names.contains(&other) {
                    names.push(other);
                    found.push((index, record.parent.get().unwrap_or(stop)));
                }
                if found.len() == MAX_SUGGESTIONS {
                    return Ok(found);
                }
            }
        }
        Ok(found)
    }

    fn describe(&self, stops: &[(u32, u32)]) -> Result<String> {
        let describe = |&(feed, stop): &(u32, u32)| {
            let feed = self.feed(feed)?;
            let stop = feed.stop(stop);
            Ok(format!(
                "{} ({})",
                feed.full_id(stop.id),
                feed.text(stop.name)
            ))
        };
        let stops = stops.iter().take(MAX_SUGGESTIONS).map(describe);
        Ok(stops.collect::<Result<Vec<_>>>()?.join(", "))
    }
}
