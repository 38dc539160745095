//! File formats that both halves of mimport share.

pub mod container;
pub mod events;
pub mod request;
