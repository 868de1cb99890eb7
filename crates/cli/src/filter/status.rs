//! The state of a filter, in the terms that all kinds share.

use std::fmt;

use anyhow::{Result, ensure};
use bloomline::Filter;
use serde::Serialize;

use super::AnyFilter;
use crate::report;

/// What `info` prints, and what updates are judged by.
#[derive(Serialize)]
pub struct Status {
    pub kind: &'static str,
    pub key_type: Option<&'static str>,
    pub bytes: u64,
    /// Absent if the filter is too full to tell.
    pub keys: Option<u64>,
    pub planned_keys: u64,
    pub false_positive_rate: f64,
    pub promised_rate: f64,
    pub seed: u64,
}

impl Status {
    pub fn of(filter: &AnyFilter) -> Self {
        let stats = filter.stats();
        Self {
            kind: "bloom",
            key_type: filter.key_type().map(|key_type| key_type.name()),
            bytes: filter.size_in_bytes() as u64,
            keys: stats.estimated_keys.is_finite().then(|| stats.estimated_keys.round() as u64),
            planned_keys: filter.planned_keys(),
            false_positive_rate: stats.false_positive_rate,
            promised_rate: filter.promised_rate(),
            seed: filter.seed(),
        }
    }

    /// An error if the filter is too full to be worth keeping.
    pub fn require_promise_kept(&self) -> Result<()> {
        ensure!(
            self.false_positive_rate <= 2.0 * self.promised_rate,
            "the false-positive rate would be {}, over twice the {} promised for {}; \
             build the filter again with a larger --keys, or with --kind scalable",
            report::rate(self.false_positive_rate),
            report::rate(self.promised_rate),
            report::keys(self.planned_keys),
        );
        Ok(())
    }
}

/// The end of the line with which a command reports its work.
impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "{}, {}, false-positive rate {} ({} promised)",
            self.kind,
            report::bytes(self.bytes),
            report::rate(self.false_positive_rate),
            report::rate(self.promised_rate),
        )
    }
}
