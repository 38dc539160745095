//! The step `shards`: a map cut into tiles.

use std::fs;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Definition;
use crate::formats::events::Events;
use crate::formats::report;
use crate::formats::request::Request;
use crate::maps::osm::Source;
use crate::maps::shards::{self, Division, QuadTree, Slippy};

const DEFAULT_MAX_NODES: u64 = 100_000;

pub struct Shards;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// `balanced` (the default) on the data, `slippy@ZOOM`, or `dynamic@FILE` for a given quad tree.
    #[schemars(with = "String")]
    sharding: Spec,
    /// With `balanced`, a tile is split if it has more nodes; 100000 by default.
    max_nodes: Option<NonZeroU64>,
    /// The folder of the last cut, whose tree is kept where it is still roughly balanced.
    last: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(try_from = "String")]
enum Spec {
    #[default]
    Balanced,
    Slippy(Slippy),
    Tree(PathBuf),
}

impl TryFrom<String> for Spec {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        let (kind, value) = text.split_once('@').unwrap_or((&text, ""));
        match (kind.trim().to_lowercase().as_str(), value.trim()) {
            ("balanced", "") => Ok(Self::Balanced),
            ("slippy", zoom) if let Ok(zoom) = zoom.parse() => Slippy::new(zoom).map(Self::Slippy),
            ("dynamic", file) if !file.is_empty() => Ok(Self::Tree(file.into())),
            _ => bail!("expected `balanced`, `slippy@ZOOM` or `dynamic@FILE`, not `{text}`"),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Report {
    shards: usize,
    /// Only a balanced tree has it.
    max_nodes: Option<u64>,
}

/// The tree in `folder`, if it was balanced for the same limit.
fn last_tree(folder: &Path, max_nodes: u64) -> Option<QuadTree> {
    let report: Report =
        serde_json::from_slice(&fs::read(folder.join("report.json")).ok()?).ok()?;
    let tree = QuadTree::read(&folder.join(QuadTree::FILE)).ok();
    tree.filter(|_| report.max_nodes == Some(max_nodes))
}

/// Neither need exist yet.
fn is_in(file: &Path, folder: &Path) -> bool {
    let full = |path: &Path| {
        fs::canonicalize(path)
            .or_else(|_| std::path::absolute(path))
            .ok()
    };
    file.parent()
        .and_then(full)
        .is_some_and(|parent| Some(parent) == full(folder))
}

impl Definition for Shards {
    const NAME: &str = "shards";
    const VERSION: u32 = 1;
    const ABOUT: &str = "Cut a map into tiles, with ways whole in every tile that they touch";
    const INPUTS: &[&str] = &["osm"];
    type Options = Options;

    fn run(request: &Request, options: Options, events: &Events) -> Result<()> {
        let max_nodes = options.max_nodes.map_or(DEFAULT_MAX_NODES, NonZeroU64::get);
        let (given, last);
        let division = match &options.sharding {
            Spec::Slippy(slippy) => Division::Given(slippy),
            Spec::Tree(path) => {
                ensure!(
                    !options
                        .last
                        .iter()
                        .chain([&request.dir])
                        .any(|own| is_in(path, own)),
                    "{} is this step's own output; copy it into the project, and name the copy",
                    path.display()
                );
                events.read(path)?;
                given = QuadTree::read(path)?;
                Division::Given(&given)
            }
            Spec::Balanced => {
                let folder = options.last.filter(|folder| folder.as_os_str() != "");
                last = folder.and_then(|folder| last_tree(&folder, max_nodes));
                let last = last.as_ref();
                Division::Balanced { max_nodes, last }
            }
        };
        let source = Source::open_with_metadata(request.paths("osm"))?;
        let written = shards::cut(&source, division, &request.dir, &|it| events.progress(it))?;
        written.first().context("the map is empty")?;
        let report = Report {
            shards: written.len(),
            max_nodes: matches!(options.sharding, Spec::Balanced).then_some(max_nodes),
        };
        report::write(&request.dir, &report)
    }
}
