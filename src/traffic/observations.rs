//! The file of one day's observations, each with its vehicle.

use std::path::Path;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};

use super::Observation;
use super::probes::Vehicle;
use super::sorter::Run;
use crate::formats::container::{self, Format, Reader, Section};

pub const FILE: &str = "observations.bin";
const FORMAT: Format = Format {
    kind: "observations",
    version: 1,
};

/// An observation, and the vehicle that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Sighting {
    pub vehicle: Vehicle,
    pub observation: Observation,
}

pub struct Writer(container::Writer);

impl Writer {
    /// Starts the file in `dir`. `mode` is the kind of vehicle, such as `auto`.
    pub fn create(dir: &Path, mode: &str) -> Result<Self> {
        let mut writer = container::Writer::create(&dir.join(FILE), FORMAT)?;
        writer.section("mode", mode.as_bytes())?;
        writer.section::<Sighting>("sightings", &[])?;
        Ok(Self(writer))
    }

    pub fn push(&mut self, vehicle: Vehicle, observations: &[Observation]) -> Result<()> {
        let mut observations = observations.iter();
        observations.try_for_each(|&observation| {
            self.0.append(&[Sighting {
                vehicle,
                observation,
            }])
        })
    }

    pub fn finish(self) -> Result<()> {
        self.0.finish()
    }
}

/// A file that a [`Writer`] has finished.
pub struct Observations {
    pub mode: String,
    sightings: Section<Sighting>,
}

impl Observations {
    /// Takes the file, or the folder that holds it.
    pub fn open(path: &Path) -> Result<Self> {
        let path = if path.is_dir() {
            path.join(FILE)
        } else {
            path.to_owned()
        };
        let reader = Reader::open(&path, FORMAT)?;
        Ok(Self {
            mode: String::from_utf8_lossy(&reader.section("mode")?).into_owned(),
            sightings: reader.section("sightings")?,
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = Sighting> + '_ {
        Run::of(&self.sightings)
    }
}
