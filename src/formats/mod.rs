//! File formats that both halves of mimport share.

pub mod events;
pub mod request;
