//! What the steps' inputs and options mean, for help and for the JSON Schema.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

/// An input's name means the same in every step.
pub fn about_input(name: &str) -> &'static str {
    match name {
        "osm" => "OpenStreetMap files, PBF or XML",
        "dem" => "SRTM elevation tiles",
        "streets" => "A folder made by `streets`",
        "speeds" => "CSV files of from_node,to_node,km/h",
        "timetable" => "A GTFS or HRD timetable, as a zip or a folder",
        "feed" => "A folder made by `feed`",
        "feeds" => "Folders made by `feed`",
        "stations" => "GeoJSON points with an `id`, such as the schedule's stations.geojson",
        "sequences" => "The schedule's sequences.raw",
        "ppr" => "A folder made by `ppr`",
        "path" => "A folder made by `path`",
        "transfers" => "The transfers.csv made by `transfers`",
        "probes" => "GPS probes: CSV, JSON Lines or GPX, plain or gzip, as files or folders",
        "traces" => "The files of one day that `traces` made",
        "segments" => "A folder made by `segments`",
        "matches" => "The observations that `matches` made",
        "tiles" => "A folder made by `tiles`",
        "shard" => "One of the files that `shards` made, with the others beside it",
        _ => "",
    }
}

/// One key of a step's `with`.
pub struct StepOption {
    pub name: String,
    /// The doc comment of its field.
    pub about: String,
    pub default: Option<Value>,
    pub is_required: bool,
    /// A JSON Schema (draft 7) of its values.
    pub schema: Value,
}

impl StepOption {
    pub(super) fn all_of<Options: JsonSchema>() -> Vec<Self> {
        let settings = SchemaSettings::draft07().with(|it| it.inline_subschemas = true);
        let whole = settings
            .into_generator()
            .into_root_schema_for::<Options>()
            .to_value();
        let required = whole["required"].as_array().cloned().unwrap_or_default();
        let properties = whole["properties"].as_object().into_iter().flatten();
        let options = properties.map(|(name, schema)| {
            let about = schema["description"].as_str().unwrap_or_default();
            let is_empty =
                |value: &Value| ["null", "[]", "{}", "\"\""].contains(&&*value.to_string());
            Self {
                name: name.clone(),
                about: about.trim_end_matches('.').replace('\n', " "),
                default: schema.get("default").filter(|it| !is_empty(it)).cloned(),
                is_required: required.contains(&name.as_str().into()),
                schema: schema.clone(),
            }
        });
        options.collect()
    }

    /// The words that it takes, if it takes no others.
    pub fn choices(&self) -> Vec<&str> {
        let list = |key| self.schema[key].as_array().into_iter().flatten();
        let words = list("enum").chain(list("oneOf").map(|choice| &choice["const"]));
        words.filter_map(Value::as_str).collect()
    }
}
