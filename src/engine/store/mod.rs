//! What is on disk: fingerprints, stamps, the index, staging and the lock.

pub mod commit;
pub mod disk;
pub mod failing;
pub mod files;
pub mod fingerprint;
pub mod index;
pub mod layout;
pub mod listing;
pub mod lock;
pub mod made;
pub mod outputs;
pub mod seen;
pub mod stamp;
pub mod trail;
pub mod trash;
