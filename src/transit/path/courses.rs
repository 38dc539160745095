//! Matches the stop sequences of one feed and mode.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashMap;
use rayon::prelude::*;

use super::Gap;
use super::file::{Hop, HopStore};
use super::habits::{Habits, MAX_SWAP, is_swapped};
use super::networks::{LineNetwork, ModeNetwork, Ways};
use super::stops::{StopFinder, Surroundings};
use super::survey::Survey;
use crate::formats::sync::Locked;
use crate::maps::geo::Point;
use crate::maps::lines::Lines;
use crate::maps::matching::{Layer, Leg, Matcher, Network, Observation, best_sequence};
use crate::transit::model::Mode;

/// A stop this many metres from the network is not on it, if one that is this near is not.
const FRINGE_OFFSET: f64 = 30.0;
const FRINGE_HOP: f64 = 600.0;

/// The stops at which trips of one line call.
pub struct Run<'a> {
    pub line: &'a str,
    /// Positions in [`Job::stops`].
    pub stops: Vec<u32>,
}

/// What there is to match.
pub struct Job<'a> {
    pub mode: Mode,
    /// Each stop's place and name.
    pub stops: Vec<(Point, &'a str)>,
    pub runs: Vec<Run<'a>>,
}

/// What all jobs share.
pub struct Context<'a> {
    pub survey: &'a Survey,
    pub streets: &'a Lines,
    pub hops: &'a Mutex<HopStore>,
    /// Is told of each run that is done.
    pub count: &'a (dyn Fn() + Sync),
}

/// The searches made so far, by the two stops and the layer at the first. How the candidates of a
/// stop compare soon stops depending on the stops before, so runs share the hops that they share.
type Searches = Mutex<HashMap<(Option<u32>, u32, bool, Vec<[u32; 4]>), Arc<OnceLock<Layer>>>>;

/// A mode's network, with the working memory of each thread.
pub struct ModeMatcher<W> {
    network: ModeNetwork<W>,
    matchers: Vec<Mutex<Matcher>>,
}

impl<W: Ways> ModeMatcher<W> {
    pub fn new(ways: W, survey: &Survey, mode: Mode) -> Self {
        let matcher = |_| Mutex::new(Matcher::new(ways.state_count()));
        Self {
            matchers: (0..rayon::current_num_threads()).map(matcher).collect(),
            network: ModeNetwork::new(ways, survey, mode),
        }
    }

    /// The hops of each run.
    pub fn courses(&self, job: &Job, context: &Context) -> Vec<Vec<Hop>> {
        let survey = context.survey;
        let stops = self.observe(job, survey);
        let mut by_routes = BTreeMap::<_, Vec<usize>>::new();
        for (index, run) in job.runs.iter().enumerate() {
            let routes = survey.routes_of(job.mode, run.line);
            by_routes.entry(routes).or_default().push(index);
        }
        let courses = by_routes.par_iter().flat_map(|(routes, runs)| {
            let (network, searches) = (self.network.for_line(survey, routes), Searches::default());
            let stops = &stops;
            runs.par_iter().map(move |&index| {
                let run = &job.runs[index].stops;
                let layers = self.layers(&network, job.mode, stops, run, &searches);
                let mut legs = best_sequence(layers.iter().filter_map(|layer| layer.get()));
                let points: Vec<Point> = run.iter().map(|&it| stops[it as usize].point).collect();
                unmatch_collapsed(&points, &mut legs);
                (
                    index,
                    context.draw(network.lines(), &points, &legs, job.mode),
                )
            })
        });
        let mut courses: Vec<_> = courses.collect();
        courses.sort_unstable_by_key(|&(index, _)| index);
        courses.into_iter().map(|(_, hops)| hops).collect()
    }

    fn observe(&self, job: &Job, survey: &Survey) -> Vec<Observation> {
        let finder = StopFinder {
            network: &self.network.for_line(survey, &[]),
            survey,
            mode: job.mode,
        };
        let stops = job.stops.par_iter();
        let stops = stops.map(|&(point, name)| finder.surroundings(point, name));
        let stops: Vec<Surroundings> = stops.collect();
        let point = |stop: u32| job.stops[stop as usize].0;
        let calls = job.runs.iter().flat_map(|run| run.stops.array_windows());
        let calls = calls.map(|&[a, b, c]| (point(a), &stops[b as usize], point(c)));
        let kerb = match job.mode {
            Mode::Bus | Mode::Tram => finder.kerb(calls),
            _ => 0.0,
        };
        stops
            .par_iter()
            .map(|it| finder.observe(it, kerb))
            .collect()
    }

    fn layers(
        &self,
        network: &LineNetwork<W>,
        mode: Mode,
        stops: &[Observation],
        run: &[u32],
        searches: &Searches,
    ) -> Vec<Arc<OnceLock<Layer>>> {
        let mut matcher = self.matchers[rayon::current_thread_index().unwrap_or(0)].locked();
        let (habits, nothing) = (Habits::of(mode), Layer::default());
        let mut layers = Vec::<Arc<OnceLock<Layer>>>::with_capacity(run.len());
        let mut before = None;
        for (index, is_placed) in placed(stops, run, mode).into_iter().enumerate() {
            if !is_placed {
                layers.push(Arc::new(OnceLock::from(Layer::default())));
                continue;
            }
            let layer = layers.last().and_then(|it| it.get()).unwrap_or(&nothing);
            let stop = run[index];
            let around = index.checked_sub(2).and_then(|it| run[it..].first_chunk());
            let is_swapped =
                around.is_some_and(|it| is_swapped(it.map(|it| stops[it as usize].point)));
            let key = (before, stop, is_swapped, layer.key().collect());
            let search = Arc::clone(searches.locked().entry(key).or_default());
            search.get_or_init(|| {
                let [from, to] = [before.unwrap_or(stop), stop].map(|it| &stops[it as usize]);
                let limits = habits.limits(from.point.distance(to.point), is_swapped);
                matcher.advance(network, (layer, from), to, &limits)
            });
            layers.push(search);
            before = Some(stop);
        }
        layers
    }
}

/// A way that merely passes between two stops, as a river does between two piers, draws both to
/// nearly one spot. That is no course from one to the other.
fn unmatch_collapsed(stops: &[Point], legs: &mut [Leg]) {
    for ([from, to], leg) in stops.array_windows().zip(legs.iter_mut().skip(1)) {
        let direct = from.distance(*to);
        let spots = leg.start.zip(leg.end);
        if direct > MAX_SWAP && spots.is_some_and(|(a, b)| a.point.distance(b.point) < direct / 3.0)
        {
            leg.start = None;
        }
    }
}

/// Whether each stop of a run is on the network. Where a bus leaves the map or its known ways,
/// the last stops before that may lie near ways that it does not use.
fn placed(stops: &[Observation], run: &[u32], mode: Mode) -> Vec<bool> {
    let stop = |index: usize| &stops[run[index] as usize];
    let mut placed: Vec<bool> = (0..run.len())
        .map(|it| !stop(it).candidates.is_empty())
        .collect();
    let forward = (1..run.len()).map(|index| (index - 1, index));
    for (neighbour, index) in forward.clone().chain(forward.rev().map(|(a, b)| (b, a))) {
        let Observation { point, candidates } = stop(index);
        let is_doubtful = mode == Mode::Bus
            && !placed[neighbour]
            && point.distance(stop(neighbour).point) < FRINGE_HOP
            && candidates
                .iter()
                .all(|it| point.distance(it.spot.point) > FRINGE_OFFSET);
        placed[index] &= !is_doubtful;
    }
    placed
}

impl Context<'_> {
    /// The hops of each run of a mode that has no network.
    pub fn straight_courses(&self, job: &Job) -> Vec<Vec<Hop>> {
        let course = |run: &Run| {
            let points: Vec<Point> = run
                .stops
                .iter()
                .map(|&it| job.stops[it as usize].0)
                .collect();
            let legs = vec![Leg::default(); points.len()];
            self.draw(self.streets, &points, &legs, job.mode)
        };
        job.runs.iter().map(course).collect()
    }

    /// Stores the line of each hop, which starts where the one before ends.
    fn draw(&self, lines: &Lines, stops: &[Point], legs: &[Leg], mode: Mode) -> Vec<Hop> {
        let forecourt = Habits::of(mode).forecourt;
        // Between two gaps, a stop keeps its own position.
        let place = |index: usize| {
            let arrival = legs[index].start.and(legs[index].end);
            let spot = arrival.or_else(|| legs.get(index + 1)?.start);
            spot.map_or(stops[index], |spot| spot.point)
        };
        let mut course = Vec::new();
        let hops = (1..legs.len()).map(|index| {
            course.clear();
            course.push(place(index - 1));
            legs[index].trace(lines, &mut course);
            course.push(place(index));
            let is_far = |end: usize| stops[end].distance(place(end)) > forecourt;
            if index == 1 && is_far(0) {
                course.insert(0, stops[0]);
            }
            if index + 1 == legs.len() && is_far(index) {
                course.push(stops[index]);
            }
            course.dedup();
            let ends = index - 1..=index;
            let mut lost = ends.filter(|&end| legs[end].end.is_none()).peekable();
            let gap = match legs[index].start {
                Some(_) => None,
                None if lost.peek().is_none() => Some(Gap::NoRoute),
                None if mode == Mode::Other => Some(Gap::NoNetwork),
                None if lost.all(|end| self.is_on_map(stops[end])) => Some(Gap::NoWayNearby),
                None => Some(Gap::OutsideMap),
            };
            self.hops.locked().add(&course, gap)
        });
        let hops = hops.collect();
        (self.count)();
        hops
    }

    /// A map's bounding box says too little: it may be cut along a border, or be several maps.
    fn is_on_map(&self, point: Point) -> bool {
        const REACH: f64 = 1000.0;
        let networks = [self.streets, &self.survey.tracks.lines];
        let is_near = |lines: &&Lines| !lines.nearest(point, REACH, |_| true).is_empty();
        networks.iter().any(is_near)
    }
}
