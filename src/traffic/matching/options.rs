//! What users can set about matching and reporting. The names are those of Open Traffic Reporter.

use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::traffic::segments::Levels;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The mode that the streets are for; tiles give it as `vehicle_type`.
    pub mode: String,
    /// The levels of the segments to report.
    pub report_levels: Levels,
    /// The levels that are named as the next segment.
    pub transition_levels: Levels,
    /// The least error, in metres, that any probe is taken to have.
    pub sigma_z: f64,
    /// The error, in metres, of a probe that states no accuracy.
    pub gps_accuracy: f64,
    /// How readily detours are believed: more follows the probes, less the fastest route.
    pub beta: f64,
    /// Roads are looked for within this many metres of a probe, or four times its error if more.
    pub search_radius: f64,
    /// Roads are never looked for beyond this many metres.
    pub max_search_radius: f64,
    /// Probes within this many metres of the last matched one only give times.
    pub interpolation_distance: f64,
    /// Probes more than this many metres apart are not joined.
    pub breakage_distance: f64,
    /// The higher, the longer a detour may be, against the straight line, before the match breaks.
    pub max_route_distance_factor: f64,
    /// A detour may take the profile this many times as long as it took the vehicle.
    pub max_route_time_factor: f64,
    /// The metres of driving that a U-turn counts as; other turns count by their delay.
    pub turn_penalty_factor: f64,
    /// While more probes can come, segments entered in the last so many seconds are held back.
    #[serde(skip)]
    pub hold_back: f64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            mode: "auto".into(),
            report_levels: Levels::default(),
            transition_levels: Levels::default(),
            sigma_z: 4.07,
            gps_accuracy: 10.0,
            beta: 3.0,
            search_radius: 50.0,
            max_search_radius: 200.0,
            interpolation_distance: 20.0,
            breakage_distance: 5000.0,
            max_route_distance_factor: 5.0,
            max_route_time_factor: 2.0,
            turn_penalty_factor: 200.0,
            hold_back: 15.0,
        }
    }
}

impl Options {
    /// Each number with its name, and the least and the most that it may be.
    fn numbers(&mut self) -> [(&'static str, &mut f64, [f64; 2]); 10] {
        macro_rules! named {
            ($($name:ident: $range:expr,)*) => { [$((stringify!($name), &mut self.$name, $range)),*] };
        }
        named! {
            sigma_z: [0.1, 200.0],
            gps_accuracy: [0.0, 1000.0],
            beta: [0.1, 50.0],
            search_radius: [0.0, 500.0],
            max_search_radius: [1.0, 500.0],
            interpolation_distance: [0.0, 1000.0],
            breakage_distance: [1.0, 20_000.0],
            max_route_distance_factor: [1.0, 100.0],
            max_route_time_factor: [1.0, 100.0],
            turn_penalty_factor: [0.0, 2000.0],
        }
    }

    /// Sets a parameter of the model by its name.
    pub fn set(&mut self, name: &str, value: f64) -> Result<()> {
        let Some((_, number, _)) = self.numbers().into_iter().find(|it| it.0 == name) else {
            bail!(
                "there is no parameter `{name}`: use one of {}",
                Self::default().numbers().map(|it| it.0).join(", ")
            );
        };
        *number = value;
        self.check()
    }

    /// Sets the parameters that a JSON object has, and passes over its other keys.
    pub fn take_from(&mut self, object: &Map<String, Value>) -> Result<()> {
        for (name, number, _) in self.numbers() {
            if let Some(value) = object.get(name).filter(|value| !value.is_null()) {
                *number = value
                    .as_f64()
                    .with_context(|| format!("`{name}` must be a number"))?;
            }
        }
        self.check()
    }

    /// Refuses numbers that make no sense, or would make matching take for ever.
    pub fn check(&self) -> Result<()> {
        for (name, &mut value, [low, high]) in self.clone().numbers() {
            ensure!(
                (low..=high).contains(&value),
                "`{name}` must be from {low} to {high}, not {value}"
            );
        }
        Ok(())
    }
}
