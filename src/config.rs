//! What every filter carries, whatever its kind.

use core::fmt;

use crate::simd::Engine;
use crate::{Error, KeyHasher, KeyType};

/// A filter's seed, backend and promises. All but the backend are stored with it.
#[derive(Clone)]
pub struct Config {
    pub(crate) hasher: KeyHasher,
    pub(crate) engine: Engine,
    pub(crate) key_type: Option<KeyType>,
    /// The keys that the filter was sized for.
    pub(crate) planned_keys: u64,
    /// The false-positive rate that holds up to `planned_keys`.
    pub(crate) promised_rate: f64,
}

impl Config {
    /// An error unless a key means the same to both filters.
    pub(crate) fn require_same_keys(&self, other: &Self) -> Result<(), Error> {
        if self.hasher.seed() != other.hasher.seed() {
            return Err(Error::SeedMismatch);
        }
        match (self.key_type, other.key_type) {
            (Some(ours), Some(theirs)) if ours != theirs => {
                Err(Error::KeyTypeMismatch { ours, theirs })
            }
            _ => Ok(()),
        }
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Config")
            .field("backend", &self.engine.backend())
            .field("key_type", &self.key_type)
            .field("planned_keys", &self.planned_keys)
            .field("promised_rate", &self.promised_rate)
            .finish_non_exhaustive()
    }
}
