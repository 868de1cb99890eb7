//! The state of a filter, in the terms that all kinds share.

use std::fmt;

use anyhow::{Result, ensure};
use bloomline::{AnyFilter, CompactStats, Filter};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::REMEDY;
use crate::report;

/// What `info` prints, and what updates are judged by.
#[derive(Serialize)]
pub struct Status {
    pub kind: &'static str,
    pub key_type: Option<&'static str>,
    pub bytes: u64,
    /// Estimated, in the kinds that do not count them. Absent if the filter is too full to tell.
    pub keys: Option<u64>,
    pub planned_keys: u64,
    pub false_positive_rate: f64,
    pub promised_rate: f64,
    pub seed: u64,
    /// The figures that only some kinds have.
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

impl Status {
    /// It reads the whole filter.
    pub fn of(filter: &AnyFilter) -> Self {
        let (keys, false_positive_rate, details) = measure(filter);
        Self {
            kind: filter.kind().name(),
            key_type: filter.key_type().map(|key_type| key_type.name()),
            bytes: filter.size_in_bytes() as u64,
            keys: keys.is_finite().then(|| keys.round() as u64),
            planned_keys: filter.planned_keys(),
            false_positive_rate,
            promised_rate: filter.promised_rate(),
            seed: filter.seed(),
            details: details.as_object().cloned().unwrap_or_default(),
        }
    }

    /// An error if the filter is too full to be worth keeping.
    pub fn require_promise_kept(&self) -> Result<()> {
        // In a filter of a few blocks, luck alone can double the rate, and a rebuild is no remedy.
        let within_plan = self.keys.is_some_and(|keys| keys <= self.planned_keys);
        ensure!(
            within_plan || self.false_positive_rate <= 2.0 * self.promised_rate,
            "the false-positive rate would be {}, over twice the {} promised for {}; {REMEDY}",
            report::rate(self.false_positive_rate),
            report::rate(self.promised_rate),
            report::keys(self.planned_keys),
        );
        Ok(())
    }
}

/// The keys, the current rate and the details.
fn measure(filter: &AnyFilter) -> (f64, f64, Value) {
    /// The Bloom kinds name their keys and rate alike, and list their details here.
    macro_rules! figures {
        ($stats:expr; $($detail:ident),+) => {{
            let stats = $stats;
            let details = json!({ $(stringify!($detail): stats.$detail),+ });
            (stats.estimated_keys, stats.false_positive_rate, details)
        }};
    }
    let compact = |stats: CompactStats| {
        let details = json!({ "fingerprint_bits": stats.fingerprint_bits, "load": stats.load });
        (stats.keys as f64, stats.false_positive_rate, details)
    };
    match filter {
        AnyFilter::Bloom(filter) => figures!(filter.stats(); k, fill),
        AnyFilter::Range(filter) => figures!(filter.stats(); k, fill),
        AnyFilter::Counting(filter) => {
            figures!(filter.stats(); k, fill, counter_bits, saturated_counters)
        }
        AnyFilter::Window(filter) => figures!(filter.stats(); k, fill, generations),
        AnyFilter::Scalable(filter) => figures!(filter.stats(); fill, stages, capacity),
        AnyFilter::Index(filter) => figures!(filter.stats(); k, members),
        AnyFilter::Cuckoo(filter) => compact(filter.stats()),
        AnyFilter::Quotient(filter) => compact(filter.stats()),
        AnyFilter::Xor(filter) => compact(filter.stats()),
        AnyFilter::Fuse(filter) => compact(filter.stats()),
        AnyFilter::Ribbon(filter) => compact(filter.stats()),
        // A kind from a newer library than the tool.
        _ => (f64::NAN, f64::NAN, Value::Null),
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
