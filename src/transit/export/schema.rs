//! What the GTFS reference says of files and columns, as far as rewriting needs it.

/// A file of the reference. Columns are separated by spaces.
pub struct Schema {
    pub file: &'static str,
    /// The columns whose values other files may refer to. Each names a kind of id.
    pub defines: &'static str,
    /// The columns that only one row may share, where the loader lets the first row win.
    pub key: &'static str,
    /// The columns that [`column`] has a rule for. Publishers add columns of the same names to
    /// other files, with meanings of their own.
    pub checked: &'static str,
}

macro_rules! files {
    ($($file:literal $(defines $defines:literal)? $(key $key:literal)? $(checks $checked:literal)*;)*) => {
        &[$(Schema {
            file: $file,
            defines: concat!($($defines)?),
            key: concat!($($key)?),
            checked: concat!($($checked, " "),*),
        }),*]
    };
}

/// Each file comes after those that it refers to.
pub const FILES: &[Schema] = files! {
    "agency.txt" defines "agency_id" key "agency_id";
    "levels.txt" defines "level_id";
    "stops.txt" defines "stop_id zone_id" key "stop_id"
        checks "level_id stop_lat stop_lon location_type wheelchair_boarding";
    "routes.txt" defines "route_id network_id" key "route_id"
        checks "route_color route_text_color route_sort_order continuous_pickup"
        checks "continuous_drop_off";
    "networks.txt" defines "network_id";
    "route_networks.txt" checks "network_id route_id";
    "calendar.txt" defines "service_id" key "service_id"
        checks "monday tuesday wednesday thursday friday saturday sunday";
    "calendar_dates.txt" defines "service_id" key "service_id date" checks "date exception_type";
    "shapes.txt" defines "shape_id"
        checks "shape_pt_lat shape_pt_lon shape_pt_sequence shape_dist_traveled";
    "booking_rules.txt" defines "booking_rule_id" checks "prior_notice_service_id";
    "location_groups.txt" defines "location_group_id";
    "location_group_stops.txt" checks "location_group_id stop_id";
    "trips.txt" defines "trip_id" key "trip_id"
        checks "shape_id direction_id wheelchair_accessible bikes_allowed cars_allowed";
    "stop_times.txt"
        checks "stop_id location_id location_group_id pickup_booking_rule_id"
        checks "drop_off_booking_rule_id stop_sequence arrival_time departure_time"
        checks "start_pickup_drop_off_window end_pickup_drop_off_window pickup_type"
        checks "drop_off_type continuous_pickup continuous_drop_off shape_dist_traveled"
        checks "timepoint";
    "frequencies.txt" key "trip_id start_time" checks "trip_id end_time headway_secs exact_times";
    "transfers.txt" key "from_stop_id to_stop_id from_route_id to_route_id from_trip_id to_trip_id"
        checks "from_stop_id to_stop_id from_route_id to_route_id from_trip_id to_trip_id"
        checks "transfer_type min_transfer_time";
    "pathways.txt" defines "pathway_id" checks "from_stop_id to_stop_id";
    "areas.txt" defines "area_id";
    "stop_areas.txt" checks "area_id stop_id";
    "fare_attributes.txt" defines "fare_id" checks "agency_id price";
    "fare_rules.txt" checks "fare_id route_id origin_id destination_id contains_id";
    "timeframes.txt" defines "timeframe_group_id" checks "service_id start_time end_time";
    "rider_categories.txt" defines "rider_category_id";
    "fare_media.txt" defines "fare_media_id";
    "fare_products.txt" defines "fare_product_id" checks "rider_category_id fare_media_id amount";
    "fare_leg_rules.txt" defines "leg_group_id"
        checks "network_id from_area_id to_area_id from_timeframe_group_id to_timeframe_group_id"
        checks "fare_product_id";
    "fare_leg_join_rules.txt" checks "from_network_id to_network_id from_stop_id to_stop_id";
    "fare_transfer_rules.txt" checks "from_leg_group_id to_leg_group_id fare_product_id";
    "attributions.txt" defines "attribution_id" checks "agency_id route_id trip_id";
    "feed_info.txt";
    "translations.txt";
};

/// What a column's values must be.
#[derive(Clone, Copy)]
pub enum Column {
    /// An id of this kind, without which the row means nothing.
    Needs(&'static str),
    /// An id of this kind, which can be left out.
    Links(&'static str),
    /// A number from 0 to this.
    Code(u32),
    Decimal,
    Time,
    Date,
    Color,
}

pub fn column(name: &str) -> Option<Column> {
    use Column::*;
    let end = name.strip_prefix("from_").or(name.strip_prefix("to_"));
    Some(match end.unwrap_or(name) {
        "agency_id" => Needs("agency_id"),
        "stop_id" => Needs("stop_id"),
        "route_id" => Needs("route_id"),
        "trip_id" => Needs("trip_id"),
        "service_id" => Needs("service_id"),
        "origin_id" | "destination_id" | "contains_id" => Needs("zone_id"),
        "network_id" => Needs("network_id"),
        "location_id" => Needs("location_id"),
        "location_group_id" => Needs("location_group_id"),
        "area_id" => Needs("area_id"),
        "fare_id" => Needs("fare_id"),
        "timeframe_group_id" => Needs("timeframe_group_id"),
        "rider_category_id" => Needs("rider_category_id"),
        "fare_media_id" => Needs("fare_media_id"),
        "fare_product_id" => Needs("fare_product_id"),
        "leg_group_id" => Needs("leg_group_id"),
        "shape_id" => Links("shape_id"),
        "level_id" => Links("level_id"),
        "pickup_booking_rule_id" | "drop_off_booking_rule_id" => Links("booking_rule_id"),
        "prior_notice_service_id" => Links("service_id"),
        "direction_id" | "timepoint" | "exact_times" => Code(1),
        "monday" | "tuesday" | "wednesday" | "thursday" | "friday" => Code(1),
        "saturday" | "sunday" => Code(1),
        "wheelchair_boarding" | "wheelchair_accessible" | "bikes_allowed" => Code(2),
        "cars_allowed" | "exception_type" => Code(2),
        "pickup_type" | "drop_off_type" | "continuous_pickup" | "continuous_drop_off" => Code(3),
        "location_type" => Code(4),
        "transfer_type" => Code(5),
        "stop_sequence" | "shape_pt_sequence" | "route_sort_order" => Code(u32::MAX),
        "headway_secs" | "min_transfer_time" => Code(u32::MAX),
        "stop_lat" | "stop_lon" | "shape_pt_lat" | "shape_pt_lon" => Decimal,
        "shape_dist_traveled" | "price" | "amount" => Decimal,
        "arrival_time" | "departure_time" | "start_time" | "end_time" => Time,
        "start_pickup_drop_off_window" | "end_pickup_drop_off_window" => Time,
        "date" => Date,
        "route_color" | "route_text_color" => Color,
        _ => return None,
    })
}

/// The kind of id that a translation of this table names.
pub fn translated_id(table: &str) -> Option<&'static str> {
    let file = match table {
        "stop_times" => "trips",
        other => other,
    };
    let mut files = FILES.iter();
    let schema = files.find(|it| it.file.strip_suffix(".txt") == Some(file))?;
    schema.defines.split_whitespace().next()
}
