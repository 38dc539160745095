//! File formats that both halves of mimport share.

pub mod address;
pub mod archive;
pub(crate) mod checksum;
pub mod container;
pub mod events;
pub mod kinds;
pub(crate) mod pipeline;
pub mod request;
pub mod table;
pub(crate) mod text;
