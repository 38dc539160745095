//! File formats that both halves of mimport share.

pub mod address;
pub mod archive;
pub(crate) mod checksum;
pub mod container;
pub mod events;
pub mod kinds;
pub(crate) mod pipeline;
pub(crate) mod report;
pub mod request;
pub(crate) mod sync;
pub mod table;
pub(crate) mod text;
