//! The `.finished` stamp: what a node was built from, and what came out.

use std::collections::BTreeMap;
use std::io::Read;

use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::disk::{Disk, Stat};
use super::fingerprint::Fingerprint;
use super::layout;

pub const FORMAT: u32 = 1;

pub type Fingerprints = BTreeMap<String, Fingerprint>;

/// The further inputs that a command reported, each of which may have been absent.
pub type Reads = BTreeMap<String, Option<Fingerprint>>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stamp {
    pub format: u32,
    pub node: String,
    /// The command or step, its options, and the values of the variables and fields in them.
    pub rule: BTreeMap<String, String>,
    /// The paths under each name in `in` and each place in `start_from`, in order.
    pub arguments: BTreeMap<String, Vec<String>>,
    pub inputs: Fingerprints,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub reads: Reads,
    pub tools: Fingerprints,
    /// By their path inside the node's folder.
    pub outputs: Fingerprints,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<DatedNote>,
    pub started: Timestamp,
    pub seconds: f64,
    /// In bytes.
    pub peak_memory: u64,
}

/// A line for the summary of every build between two days, both inclusive.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DatedNote {
    pub note: String,
    pub from: Option<Date>,
    pub until: Option<Date>,
}

impl Stamp {
    /// The stamp beside `folder` and its file's metadata, or why there is none.
    pub fn read(disk: &Disk, folder: &str) -> Result<(Self, Stat), &'static str> {
        let path = layout::stamp_of(folder);
        let stat = disk.stat(&path).ok().flatten().ok_or("never built")?;
        let mut text = Vec::new();
        let read = disk
            .open_file(&path)
            .and_then(|mut file| file.read_to_end(&mut text));
        let stamp = read
            .ok()
            .and_then(|_| serde_json::from_slice::<Self>(&text).ok());
        stamp
            .filter(|stamp| stamp.format == FORMAT)
            .map(|stamp| (stamp, stat))
            .ok_or("its stamp is unreadable")
    }

    /// A download, or what builds on its own last output, may hold what its sources no longer do.
    pub fn is_irreplaceable(&self) -> bool {
        self.rule.contains_key("url") || self.rule.values().any(|text| text.contains("{previous}"))
    }

    pub fn to_json(&self) -> Vec<u8> {
        let mut text = serde_json::to_vec_pretty(self).unwrap_or_default();
        text.push(b'\n');
        text
    }
}

impl DatedNote {
    pub fn holds_on(&self, day: Date) -> bool {
        self.from.is_none_or(|from| from <= day) && self.until.is_none_or(|until| day <= until)
    }
}
