//! `mimport query walk`.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde_json::json;

use super::Global;
use super::points::{self, Ends, Radius};
use crate::engine::Error;
use crate::maps::geo::Point;
use crate::maps::walking::{Walk, WalkFinder, Walker, WalkingGraph, WalkingProfile};

const RESULTS: [&str; 6] = [
    "duration",
    "distance",
    "ascent",
    "descent",
    "steps",
    "crossings",
];

#[derive(clap::Args)]
pub struct Args {
    /// `default`, `wheelchair`, NAME for walking/NAME.toml, or the path of a TOML file
    #[arg(long, default_value = "default")]
    profile: String,
    #[command(flatten)]
    radius: Radius,
    #[command(flatten)]
    ends: Ends,
}

pub fn open(profile: &str, global: &Global) -> Result<(WalkingGraph, WalkingProfile)> {
    let project = global.project()?;
    let folder = project.root().join(WalkingProfile::FOLDER);
    let profile = WalkingProfile::load(profile, Some(&folder), &mut |_| Ok(()));
    let profile = profile.map_err(|error| Error::config(format!("{error:#}")))?;
    Ok((
        WalkingGraph::open(&project.built_folder("ppr", None)?)?,
        profile,
    ))
}

/// Rounds up, so that no walk comes out shorter than the straight line.
pub fn tenths(number: f64) -> f64 {
    (number * 10.0 - 1e-6).ceil().abs() / 10.0
}

fn results(walk: &Walk) -> [f64; 6] {
    let (steps, crossings) = (walk.steps.into(), walk.crossings.into());
    [
        walk.duration,
        walk.distance,
        walk.ascent,
        walk.descent,
        steps,
        crossings,
    ]
    .map(tenths)
}

pub fn run(args: Args, global: &Global) -> Result<()> {
    let (graph, profile) = &open(&args.profile, global)?;
    let walker = Walker { graph, profile };
    if let Some(path) = &args.ends.pairs {
        return pairs(path, &args, walker);
    }
    let (from, to) = args
        .ends
        .from
        .zip(args.ends.to)
        .context("give two points")?;
    let name = &args.profile;
    let link = |point| {
        let link = walker.link(point, args.radius.metres.into());
        link.ok_or_else(|| {
            args.radius.too_far(point, name, |it| {
                walker.link(it, args.radius.metres.into()).is_some()
            })
        })
    };
    let (start, goal) = (link(from)?, link(to)?);
    let walk = WalkFinder::new(walker).walk(&start, &goal);
    let walk =
        walk.with_context(|| format!("there is no route for `{name}` from {from} to {to}"))?;
    let properties = json!({
        "duration": tenths(walk.duration),
        "distance": tenths(walk.distance),
        "ascent": tenths(walk.ascent),
        "descent": tenths(walk.descent),
        "steps": walk.steps,
        "crossings": walk.crossings,
        "profile": name,
        "snapped": [tenths(start.distance()), tenths(goal.distance())],
    });
    points::print(&points::feature(&walk.points, properties))
}

fn pairs(path: &Path, args: &Args, walker: Walker) -> Result<()> {
    let far = AtomicUsize::new(0);
    let link = |point: Point| {
        let link = walker.link(point, args.radius.metres.into());
        if link.is_none() && far.fetch_add(1, Relaxed) < 5 {
            eprintln!(
                "warning: {}",
                args.radius.too_far(point, &args.profile, |it| walker
                    .link(it, args.radius.metres.into())
                    .is_some())
            );
        }
        link
    };
    points::answer_pairs(path, RESULTS, |pairs| {
        let answers = pairs.par_iter().with_min_len(16).map_init(
            || WalkFinder::new(walker),
            |finder, &[from, to]| Some(results(&finder.walk(&link(from)?, &link(to)?)?)),
        );
        answers.collect()
    })?;
    if let far @ 6.. = far.into_inner() {
        eprintln!("warning: {far} pairs in all are too far from any street");
    }
    Ok(())
}
