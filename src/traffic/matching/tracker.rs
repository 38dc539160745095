//! Follows a vehicle from fix to fix, passing over those that add nothing or must be wrong.

use std::collections::BTreeSet;
use std::time::Instant;

use bytemuck::{Pod, Zeroable};

use super::Options;
use super::drive::{self, Drive};
use super::model::{self, Model, seconds};
use crate::maps::geo::{Plane, length};
use crate::maps::matching::{Layer, Leg, Matcher, Observation, Spot};
use crate::maps::streets::StreetGraph;
use crate::traffic::Fix;

/// More fixes than this in a row, or over more seconds, are no outliers: the vehicle left the map.
const MAX_OUTLIERS: usize = 3;
const MAX_OUTLIER_SECONDS: f64 = 20.0;

/// Where the vehicle was at the first fix of a window. The default leaves that open.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Resume {
    spot: Spot,
    state: u32,
    is_known: u32,
}

impl Resume {
    pub(super) fn after(leg: &Leg) -> Self {
        Self {
            spot: leg.end.unwrap_or_default(),
            state: leg.state,
            is_known: leg.end.is_some().into(),
        }
    }
}

/// A fix that went through the model.
struct Step {
    fix: usize,
    /// Without arrivals if no road is near.
    layer: Layer,
    /// The step that the layer continues. Those between are outliers.
    parent: Option<usize>,
    /// The cost of the best explanation up to here.
    total: u64,
    /// The cost of ignoring it.
    as_outlier: u32,
}

impl Step {
    fn spot(&self) -> Option<Spot> {
        self.layer.leg(0).0.end
    }
}

/// Matches traces to a street graph. It is working memory: keep one per thread.
pub struct Tracker {
    graph: StreetGraph,
    brisk_speed: f64,
    matcher: Matcher,
    steps: Vec<Step>,
    /// How many of the steps a longer trace would have, too.
    lasting: usize,
    /// Fixes that are not reached by then are left unmatched.
    pub(super) deadline: Option<Instant>,
}

impl Tracker {
    pub fn new(graph: &StreetGraph) -> Self {
        Self {
            graph: graph.clone(),
            brisk_speed: model::brisk_speed(graph),
            matcher: Matcher::new(graph.state_count()),
            steps: Vec::new(),
            lasting: 0,
            deadline: None,
        }
    }

    pub(super) fn graph(&self) -> &StreetGraph {
        &self.graph
    }

    /// The unbroken parts of the route past `fixes`, which are sorted by time.
    pub fn drives(&mut self, fixes: &[Fix], options: &Options, resume: Resume) -> Vec<Drive> {
        let model = Model::new(&self.graph, self.brisk_speed, options);
        self.steps.clear();
        self.lasting = 0;
        let mut last: Option<(usize, Plane)> = None;
        for (index, fix) in fixes.iter().enumerate() {
            let next = fixes.get(index + 1);
            let is_news = last.is_none_or(|(last, plane)| {
                let metres = length(plane.place(fix.point));
                model.is_news(fix, index - last - 1, seconds(&fixes[last], fix), metres)
            });
            if next.is_some_and(|next| !is_news || next.time <= fix.time) {
                continue;
            }
            if self.deadline.is_some_and(|it| Instant::now() > it) {
                break;
            }
            let (plane, before) = (Plane::around(fix.point), &fixes[index.max(1) - 1]);
            let model = model.for_interval(seconds(before, fix));
            let way = match self.steps.is_empty() && resume.is_known != 0 {
                true => (Layer::certain(resume.spot, resume.state), None, 0),
                false => advance(&mut self.matcher, &model, &self.steps, fixes, fix, &plane),
            };
            let (layer, parent, total) = way;
            self.steps.push(Step {
                fix: index,
                layer,
                parent,
                total,
                as_outlier: model.outlier([before, fix, next.unwrap_or(fix)], &plane),
            });
            self.lasting += usize::from(next.is_some());
            last = Some((index, plane));
        }
        drive::along(&model, fixes, &self.best_chain())
    }

    /// The matched fixes, each with the leg that leads to it.
    fn best_chain(&self) -> Vec<(usize, Leg<'_>)> {
        let mut at = self.steps.iter().rposition(|step| step.spot().is_some());
        let (mut chain, mut arrival) = (Vec::with_capacity(self.steps.len()), 0);
        while let Some(step) = at.map(|at| &self.steps[at]) {
            let leg;
            (leg, arrival) = step.layer.leg(arrival);
            chain.push((step.fix, leg));
            at = step.parent;
        }
        chain.reverse();
        chain
    }

    /// Where the last trace was at one of its matched fixes.
    pub(super) fn resume_at(&self, fix: usize) -> Resume {
        let chain = self.best_chain();
        let leg = chain.iter().rfind(|it| it.0 == fix);
        leg.map_or_else(Resume::default, |it| Resume::after(&it.1))
    }

    /// How much of the last trace is matched for good, whatever fixes follow.
    pub(super) fn certainty(&self) -> Certainty {
        let steps = &self.steps[..self.lasting];
        let recent = steps.iter().enumerate().rev().take(MAX_OUTLIERS + 1);
        let arrivals = |(at, step): (usize, &Step)| {
            (0..step.layer.arrival_count()).map(move |arrival| (at, arrival))
        };
        let mut open: BTreeSet<(usize, u32)> = recent.flat_map(arrivals).collect();
        while let Some((at, arrival)) = open.pop_last() {
            match steps[at].parent {
                _ if open.is_empty() => return Certainty::OnRoadUpTo(steps[at].fix),
                Some(parent) => open.insert((parent, steps[at].layer.leg(arrival).1)),
                None => return Certainty::OffRoadUpTo(steps[at].fix),
            };
        }
        Certainty::OffRoadUpTo(steps.last().map_or(0, |step| step.fix))
    }
}

#[derive(Clone, Copy)]
pub(super) enum Certainty {
    /// Every explanation that can still win is the same up to this fix.
    OnRoadUpTo(usize),
    /// No drive before this fix can go on, and matching may start afresh at it.
    OffRoadUpTo(usize),
}

impl Certainty {
    /// Takes the route as certain up to a fix that lies on it.
    pub fn at_least(self, fix: usize) -> Self {
        let (Self::OnRoadUpTo(own) | Self::OffRoadUpTo(own)) = self;
        if own > fix {
            self
        } else {
            Self::OnRoadUpTo(fix)
        }
    }
}

/// The layer, parent and total of a fix: from the step before, or an earlier one if that is likelier.
fn advance(
    matcher: &mut Matcher,
    model: &Model,
    steps: &[Step],
    fixes: &[Fix],
    fix: &Fix,
    plane: &Plane,
) -> (Layer, Option<usize>, u64) {
    let to = model.observe(fix, plane);
    let Some(nearest) = to.candidates.iter().min_by_key(|it| it.cost) else {
        return Default::default();
    };
    let (mut best, mut least, mut ignored, nothing) = (None, u64::MAX, 0, Observation::default());
    for (at, step) in steps.iter().enumerate().rev().take(MAX_OUTLIERS + 1) {
        let from = &fixes[step.fix];
        let metres = length(plane.place(from.point));
        if let Some(spot) = step
            .spot()
            .filter(|_| metres <= model.options.breakage_distance)
        {
            let before = step.total + ignored;
            let [a, b] = [spot, nearest.spot].map(|it| model.rate_on(it.link));
            // Where even a straight road would not win, the search is spared.
            if before + (metres * a.min(b)) as u64 + u64::from(nearest.cost) < least {
                let limits = model.limits(from, fix, metres, a.max(b), ignored > 0);
                let layer = matcher.advance(model, (&step.layer, &nothing), &to, &limits);
                let total = before + u64::from(layer.cost);
                if total < least {
                    (best, least) = (Some((layer, Some(at), total)), total);
                }
            }
        }
        if seconds(from, &fixes[steps[steps.len() - 1].fix]) > MAX_OUTLIER_SECONDS {
            break;
        }
        ignored += u64::from(step.as_outlier);
    }
    best.unwrap_or_else(|| {
        let limits = model.limits(fix, fix, 0.0, 0.0, false);
        let layer = matcher.advance(model, (&Layer::default(), &nothing), &to, &limits);
        let parent = steps.iter().rposition(|step| step.spot().is_some());
        // Dear, so that the next fix goes back to the drive before if it can.
        let total = parent.map_or(0, |it| steps[it].total) + u64::from(u32::MAX);
        (layer, parent, total)
    })
}
