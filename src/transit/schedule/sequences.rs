//! `sequences.raw`: the distinct stop sequences of each feed. It is sorted and holds no times or
//! trips, so it stays the same while only those change.

use std::path::Path;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use foldhash::HashSet;

use crate::formats::container::{Format, Reader, Writer};
use crate::transit::model::block::{Block, Blocks, block};
use crate::transit::model::lists::Distinct;
use crate::transit::model::{Feed, Lists, Position, Text, Trip};

pub(super) const SECTION: &str = "sequences";
const FORMAT: Format = Format {
    kind: "sequences",
    version: 1,
};

/// A stop that a sequence calls at.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Place {
    pub id: Text,
    pub name: Text,
    pub position: Position,
}

/// The stops at which some trip of a line calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Sequence {
    /// The number of its list in [`Sequences::stops`]. Lines that call alike share one.
    pub stops: u32,
    pub route_type: u32,
    /// The route's name.
    pub line: Text,
}

block! {
    /// The sequences of one feed.
    pub struct Sequences<'a> {
        pub feed: &'a Text,
        /// Sorted by their stops' ids, then by route type and line.
        pub sequences: &'a [Sequence],
        /// Lists of indexes into `places`.
        pub stops: Lists<'a, u32>,
        pub places: &'a [Place],
        texts: Lists<'a, u8>,
    }
}

impl<'a> Sequences<'a> {
    pub fn text(&self, text: Text) -> &'a str {
        self.texts.text(text.0)
    }

    pub fn places_of(&self, sequence: &Sequence) -> impl ExactSizeIterator<Item = Place> + '_ {
        let place = |index: &u32| self.places.get(*index as usize).copied();
        let stops = self.stops.get(sequence.stops).iter();
        stops.map(move |index| place(index).unwrap_or_default())
    }

    /// The index of the sequence that a trip of this feed follows.
    pub fn find(&self, feed: &Feed, trip: &Trip) -> Option<usize> {
        let id_of = |stop: u32| feed.text(feed.stop(stop).id);
        let ids = || feed.calls(trip).iter().map(|call| id_of(call.stop));
        let line = line_of(feed, trip.route);
        let found = self.sequences.binary_search_by(|sequence| {
            let own_ids = self.places_of(sequence).map(|place| self.text(place.id));
            let own_line = (sequence.route_type, self.text(sequence.line));
            own_ids.cmp(ids()).then(own_line.cmp(&line))
        });
        found.ok()
    }
}

fn line_of<'a>(feed: &Feed<'a>, route: u32) -> (u32, &'a str) {
    (feed.route(route).route_type, feed.route_name(route))
}

/// An open `sequences.raw`.
pub struct SequenceFile {
    reader: Reader,
    blocks: Blocks,
}

impl SequenceFile {
    pub fn open(path: &Path) -> Result<Self> {
        let reader = Reader::open(path, FORMAT)?;
        let blocks = Blocks::open(&reader, SECTION)?;
        Ok(Self { reader, blocks })
    }

    /// The sequences of each feed, in the schedule's order.
    pub fn feeds(&self) -> impl ExactSizeIterator<Item = Result<Sequences<'_>>> {
        let damaged = || self.reader.damaged(SECTION);
        (0..self.blocks.count()).map(move |index| self.blocks.get(index).ok_or_else(damaged))
    }

    pub(super) fn write(path: &Path, feeds: &[Sequences]) -> Result<()> {
        let mut writer = Writer::create(path, FORMAT)?;
        Blocks::write(&mut writer, SECTION, feeds)?;
        writer.finish()
    }
}

/// What [`Sequences`] borrows from before it is written.
pub(super) struct Collected {
    feed: Text,
    sequences: Vec<Sequence>,
    stops: Distinct<u32>,
    places: Vec<Place>,
    texts: Distinct<u8>,
}

impl Collected {
    pub fn of(feed: &Feed) -> Self {
        let mut texts = Distinct::starting_empty();
        let mut text = |text: &str| Text(texts.number(text));
        let (mut places, mut place_of) = (Vec::new(), vec![0; feed.stops.len()]);
        for &index in feed.stops_by_id {
            if !feed.visits_of_stop.get(index).is_empty() {
                let stop = feed.stop(index);
                place_of[index as usize] = places.len() as u32;
                places.push(Place {
                    id: text(feed.text(stop.id)),
                    name: text(feed.text(stop.name)),
                    position: stop.position,
                });
            }
        }
        let timetabled = feed.trips.iter().filter(|it| !feed.calls(it).is_empty());
        let used: HashSet<_> = timetabled.map(|it| (it.course.pattern, it.route)).collect();
        let spell = |(pattern, route): (u32, u32)| {
            let calls = feed.patterns.get(pattern).iter();
            let stops: Vec<u32> = calls.map(|call| place_of[call.stop as usize]).collect();
            (stops, line_of(feed, route))
        };
        let mut sorted: Vec<_> = used.into_iter().map(spell).collect();
        sorted.sort_unstable();
        sorted.dedup();
        let mut stops = Distinct::default();
        let sequences = sorted.iter().map(|(places, (route_type, line))| Sequence {
            stops: stops.number(places),
            route_type: *route_type,
            line: text(line),
        });
        let sequences = sequences.collect();
        Self {
            feed: text(feed.name()),
            sequences,
            stops,
            places,
            texts,
        }
    }

    pub fn view(&self) -> Sequences<'_> {
        Sequences {
            feed: &self.feed,
            sequences: &self.sequences,
            stops: self.stops.view(),
            places: &self.places,
            texts: self.texts.view(),
        }
    }
}
