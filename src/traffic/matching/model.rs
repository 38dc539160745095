//! The hidden Markov model: what each explanation of a trace costs.
//!
//! Costs are negative logarithms of likelihoods, in thousandths. Driving costs by its *effort*: its
//! metres, counted for more where the profile is slow, as drivers tend to keep to fast roads.

use smallvec::SmallVec;

use super::Options;
use crate::maps::geo::{Plane, length};
use crate::maps::lines::{Lines, Snap};
use crate::maps::matching::{Candidate, Limits, Network, Observation, Spot};
use crate::maps::streets::StreetGraph;
use crate::traffic::Fix;

/// The cost of being e times less likely.
const UNIT: f64 = 1000.0;
/// The effort that costs a unit, for each 1 of `beta`, between fixes that are 10 s apart.
const EFFORT_PER_BETA: f64 = 15.0;
/// The share of effort that goes by time, and the least and the most effort of a metre.
const BY_TIME: f64 = 0.7;
const EFFORT_RANGE: [f64; 2] = [0.7, 4.0];
/// In units: ignoring a fix; starting afresh, beyond a fair detour; turning round in mid street,
/// beyond a U-turn; and how far behind the best a candidate is given up.
const OUTLIER: f64 = 10.0;
const BREAK: f64 = 12.0;
const REVERSAL: f64 = 3.0;
const BEAM: f64 = 4.0;
/// In standard deviations: where the error stops being Gaussian, how far apart matched fixes are at
/// least, and how far they can be for a vehicle that stands.
const GAUSSIAN: f64 = 4.0;
const SPACING: [f64; 2] = [3.0, 7.0];
const JITTER: f64 = 5.0;
/// Metres a second.
const IMPOSSIBLE_SPEED: f64 = 90.0;
/// The seconds that the bundled profiles give a U-turn.
const U_TURN_SECONDS: f64 = 20.0;
/// The effort of entering a road that is closed to through traffic.
const PRIVATE_ROAD: f64 = 60.0;

/// The speed, in metres a second, at which a metre is a metre of effort: twice what is usual.
pub fn brisk_speed(graph: &StreetGraph) -> f64 {
    let links = 2 * graph.edges().len();
    let costs = (0..links as u32).step_by((links / 1000) | 1);
    let costs = costs.map(|link| graph.cost(link));
    let costs = costs.filter(|cost| cost.is_open() && cost.duration > 0);
    let mut speeds: Vec<f64> = costs.map(|it| it.metres() / it.seconds()).collect();
    speeds.sort_unstable_by(f64::total_cmp);
    2.0 * speeds.get(speeds.len() / 2).map_or(1.0, |it| it.max(1.0))
}

pub struct Model<'a> {
    pub graph: &'a StreetGraph,
    pub options: &'a Options,
    brisk_speed: f64,
    /// The cost of a metre of effort.
    rate: f64,
    /// The costs of a decimetre: always, and at least and at most.
    per_length: [f32; 3],
    /// The costs of a hundredth of a second, on a link and in a turn.
    per_time: [f32; 2],
    private_road: u32,
}

impl<'a> Model<'a> {
    pub fn new(graph: &'a StreetGraph, brisk_speed: f64, options: &'a Options) -> Self {
        Self::with_interval(graph, brisk_speed, options, 10.0)
    }

    /// The model for fixes that come every so many seconds. The longer a vehicle goes unseen, the
    /// less a detour is a surprise.
    pub fn for_interval(&self, seconds: f64) -> Self {
        Self::with_interval(self.graph, self.brisk_speed, self.options, seconds)
    }

    fn with_interval(
        graph: &'a StreetGraph,
        brisk_speed: f64,
        options: &'a Options,
        seconds: f64,
    ) -> Self {
        let rate =
            UNIT / (EFFORT_PER_BETA * options.beta * (seconds.clamp(5.0, 60.0) / 10.0).sqrt());
        let [least, most] = EFFORT_RANGE;
        let per_second = [
            BY_TIME * brisk_speed,
            options.turn_penalty_factor / U_TURN_SECONDS,
        ];
        Self {
            graph,
            options,
            brisk_speed,
            rate,
            per_length: [1.0 - BY_TIME, least, most].map(|it| (it * rate / 10.0) as f32),
            per_time: per_second.map(|it| (it * rate / 100.0) as f32),
            private_road: (PRIVATE_ROAD * rate) as u32,
        }
    }

    /// The standard deviation of a fix, in metres.
    pub fn error(&self, fix: &Fix) -> f64 {
        let stated = match fix.accuracy > 0.0 {
            true => fix.accuracy.into(),
            false => self.options.gps_accuracy,
        };
        stated
            .min(self.options.max_search_radius / 2.0)
            .max(self.options.sigma_z)
    }

    pub fn radius(&self, fix: &Fix) -> f64 {
        let radius = self.options.search_radius.max(4.0 * self.error(fix));
        radius.min(self.options.max_search_radius)
    }

    /// Whether a fix tells anything about the route that the last matched one does not. Noise makes
    /// close fixes seem to jump back and forth, and the more were `passed` over since, the further
    /// one of them may stray while the vehicle stands.
    pub fn is_news(&self, fix: &Fix, passed: usize, seconds: f64, metres: f64) -> bool {
        let deviations = (SPACING[0] + (passed as f64 / 2.0).min(seconds / 8.0)).min(SPACING[1]);
        let spacing = (deviations * self.error(fix)).max(self.options.interpolation_distance);
        metres >= spacing && (seconds >= 3.0 || metres >= 4.0 * spacing)
    }

    /// The cost of a fix that is so many standard deviations off. Real errors have a long tail, so
    /// it is Gaussian only near the middle.
    fn misfit(deviations: f64) -> f64 {
        let near = deviations.min(GAUSSIAN);
        UNIT * near * (deviations - near / 2.0)
    }

    /// The spots at which the vehicle may have been. The plane is around the fix.
    pub fn observe(&self, fix: &Fix, plane: &Plane) -> Observation {
        let (lines, error, point) = (self.lines(), self.error(fix), fix.point);
        // Roads that are this much further off than the nearest are not worth a look.
        let reach = |nearest: f64| length([nearest, 5.0 * error]).max(nearest + 15.0);
        let mut snaps = SmallVec::<[_; 16]>::new();
        let mut limit = self.radius(fix);
        let is_open = |link| self.graph.cost(link).is_open();
        lines.search(
            point,
            limit,
            |_| true,
            |snap, radius| {
                if !is_open(2 * snap.line) && !is_open(2 * snap.line + 1) {
                    return;
                }
                limit = limit.min(reach(snap.distance));
                *radius = limit;
                match snaps
                    .iter_mut()
                    .rfind(|it: &&mut Snap| it.line == snap.line)
                {
                    Some(known) if snap.distance < known.distance => *known = snap,
                    Some(_) => {}
                    None => snaps.push(snap),
                }
            },
        );

        let mut candidates = Vec::with_capacity(2 * snaps.len());
        for snap in snaps.iter().filter(|snap| snap.distance <= limit) {
            let hops = lines.points(snap.line).windows(2);
            let mut hops = hops.map(|ends| {
                length(
                    Plane {
                        origin: ends[0],
                        ..*plane
                    }
                    .place(ends[1]),
                )
            });
            let before: f64 = hops.by_ref().take(snap.segment as usize).sum();
            let along = before + snap.share * hops.next().unwrap_or(0.0);
            let spot = Spot {
                link: 2 * snap.line,
                share: (10.0 * along / f64::from(self.graph.edge(snap.line).length.max(1))).min(1.0)
                    as f32,
                segment: snap.segment,
                point: snap.point,
            };
            let cost = Self::misfit(snap.distance / error) as u32;
            let spots = [spot, spot.reversed()].into_iter();
            candidates.extend(
                spots
                    .filter(|it| is_open(it.link))
                    .map(|spot| Candidate { spot, cost }),
            );
        }
        Observation { point, candidates }
    }

    /// What may happen between two fixes that are so many metres apart, on roads of this rate.
    /// Where the map forbids what the vehicle did, a break must beat the way round.
    pub fn limits(
        &self,
        from: &Fix,
        to: &Fix,
        metres: f64,
        rate: f64,
        ignores_fixes: bool,
    ) -> Limits {
        let options = self.options;
        let error = length([self.error(from), self.error(to)]);
        let by_time = options.max_route_time_factor * seconds(from, to) * self.brisk_speed;
        let longest = by_time.min(options.max_route_distance_factor * metres);
        // Fixes that are ignored would otherwise make time for any way round.
        let detour = match ignores_fixes {
            true => 0.0,
            false => (longest - metres).clamp(0.0, options.breakage_distance) / 2.0,
        };
        let deviations = metres / error;
        Limits {
            gap: (metres * rate + (detour + 2.0 * error) * self.rate + BREAK * UNIT) as u32,
            beam: self.beam(error),
            reversal: Some((options.turn_penalty_factor * self.rate + REVERSAL * UNIT) as u32),
            jump: None,
            standstill: (deviations < JITTER)
                .then(|| (Self::misfit(deviations) + metres * self.rate) as u32),
        }
    }

    /// A candidate looks cheaper than it will turn out if it is further back, or has a U-turn to come.
    fn beam(&self, error: f64) -> u32 {
        (BEAM * UNIT + (self.options.turn_penalty_factor.max(200.0) + 2.0 * error) * self.rate)
            as u32
    }

    /// The cost of ignoring the middle one of three fixes. It is the likelier to be true, the more
    /// time there was to get there, and if the others lie beside it.
    pub fn outlier(&self, [before, fix, after]: [&Fix; 3], plane: &Plane) -> u32 {
        let seconds = seconds(before, fix).min(seconds(fix, after)).min(120.0);
        let is_beside = |other: &Fix| length(plane.place(other.point)) < JITTER * self.error(fix);
        let doubt = if is_beside(before) && is_beside(after) {
            2.0
        } else {
            1.0
        };
        (doubt * OUTLIER * UNIT + 2.5 * seconds * self.brisk_speed * self.rate) as u32
    }

    /// Whether a vehicle can have gone so far between two fixes, where its profile takes so long.
    /// It may well outrun the profile, but then not on a detour for which nothing speaks.
    pub fn is_drivable(&self, from: &Fix, to: &Fix, metres: f64, profile_seconds: f64) -> bool {
        let (metres, seconds) = (
            metres - 4.0 * (self.error(from) + self.error(to)),
            seconds(from, to),
        );
        let is_in_time = profile_seconds <= self.options.max_route_time_factor * seconds + 5.0;
        metres <= IMPOSSIBLE_SPEED * seconds
            && (is_in_time || metres <= 1.5 * from.point.distance(to.point))
    }

    /// The cost of a metre on a link.
    pub fn rate_on(&self, link: u32) -> f64 {
        let metres = self.graph.cost(link).metres().max(1.0);
        f64::from(self.weight(link).unwrap_or(0)) / metres
    }
}

pub fn seconds(from: &Fix, to: &Fix) -> f64 {
    to.time.saturating_sub(from.time) as f64 / 1000.0
}

impl Network for Model<'_> {
    fn lines(&self) -> &Lines {
        self.graph.lines()
    }

    #[inline]
    fn link(&self, state: u32) -> u32 {
        self.graph.link(state)
    }

    #[inline]
    fn weight(&self, link: u32) -> Option<u32> {
        let cost = self.graph.cost(link);
        let [always, least, most] = self.per_length.map(|it| it * cost.distance as f32);
        let weight = always + self.per_time[0] * cost.weight as f32;
        cost.is_open().then(|| weight.max(least).min(most) as u32)
    }

    #[inline]
    fn turns(&self, state: u32, mut visit: impl FnMut(u32, u32)) {
        for turn in self.graph.turns(state) {
            let cost = turn.cost();
            let private = u32::from(cost.weight > cost.duration) * self.private_road;
            let delay = (self.per_time[1] * cost.duration.min(2000) as f32) as u32;
            visit(turn.to, delay + private);
        }
    }

    fn least_weight_per_metre(&self) -> f64 {
        10.0 * f64::from(self.per_length[1])
    }
}
