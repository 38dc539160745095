//! `mimport query route`.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde_json::json;

use super::Global;
use super::points::{self, Ends, Radius};
use crate::maps::geo::Point;
use crate::maps::routing::{Place, Router};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    streets: Streets,
    #[command(flatten)]
    ends: Ends,
}

// The streets to ask.
#[derive(clap::Args)]
pub struct Streets {
    /// The profile to travel by
    #[arg(long, default_value = "car")]
    profile: String,
    #[command(flatten)]
    radius: Radius,
}

impl Streets {
    pub fn open(&self, global: &Global) -> Result<Router> {
        Router::open(&global.built_folder("contract", Some(&self.profile))?)
    }

    pub fn locate(&self, router: &Router, point: Point) -> Option<Place> {
        router.locate(point, self.radius.metres.into())
    }

    pub fn too_far(&self, router: &Router, point: Point) -> anyhow::Error {
        self.radius
            .too_far(point, &self.profile, |it| self.locate(router, it).is_some())
    }
}

pub fn run(Args { streets, ends }: Args, global: &Global) -> Result<()> {
    let router = streets.open(global)?;
    if let Some(path) = &ends.pairs {
        return pairs(path, &streets, &router);
    }
    let (from, to) = ends.from.zip(ends.to).context("give two points")?;
    let locate = |point| {
        streets
            .locate(&router, point)
            .ok_or_else(|| streets.too_far(&router, point))
    };
    let route = router.searcher().route(&locate(from)?, &locate(to)?);
    let profile = &streets.profile;
    let route =
        route.with_context(|| format!("there is no route for `{profile}` from {from} to {to}"))?;
    let properties = json!({
        "duration": route.cost.seconds(),
        "distance": route.cost.metres(),
        "profile": profile,
        "snapped": route.ends.map(|end| (end.distance * 10.0).round() / 10.0),
    });
    points::print(&points::feature(&route.points(router.graph()), properties))
}

fn pairs(path: &Path, streets: &Streets, router: &Router) -> Result<()> {
    let far = AtomicUsize::new(0);
    let locate = |point| {
        let place = streets.locate(router, point);
        if place.is_none() && far.fetch_add(1, Relaxed) < 5 {
            eprintln!("warning: {}", streets.too_far(router, point));
        }
        place
    };
    points::answer_pairs(path, ["duration", "distance"], |pairs| {
        let pairs = pairs.par_iter().with_min_len(64);
        let answers = pairs.map_init(
            || router.searcher(),
            |searcher, &[from, to]| {
                let cost = searcher.cost(&locate(from)?, &locate(to)?)?;
                Some([cost.seconds(), cost.metres()])
            },
        );
        answers.collect()
    })?;
    if let far @ 6.. = far.into_inner() {
        eprintln!("warning: {far} pairs in all are too far from any street");
    }
    Ok(())
}
