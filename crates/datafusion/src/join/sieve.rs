//! Applies filters to the batches of one stream, as long as they pay.

use std::sync::{Arc, OnceLock};

use datafusion::arrow::array::RecordBatch;
use datafusion::error::Result;
use datafusion::physical_plan::metrics::{Count, ExecutionPlanMetricsSet};

use super::filter::{Complete, JoinFilter, Phase};
use super::rival::Rival;
use super::{Expr, evaluate, row_counter};

/// Where an earlier filter already has the batch copied, another pays up to this share of rows kept.
const MAX_KEPT_LATER: f64 = 0.9;

/// A filter that does not pay rests for four times as many batches each time, up to this many. It is
/// never dropped for good, since sorted data changes as it goes.
const MAX_REST: u32 = 64;

/// One filter, applied at one place in the plan.
#[derive(Clone, Debug)]
pub(super) struct Probe {
    pub filter: Arc<JoinFilter>,
    pub keys: Vec<Expr>,
    /// Probing pays up to this share of rows kept.
    pub max_kept: f64,
    pub rival: Option<Rival>,
    /// Below an aggregate or a window, dropping only some of a group's rows would give it values
    /// that it never had. The join would discard them, but an expression on the way could fail on
    /// them. So there the first batch settles, for all partitions, whether the filter is used.
    pub verdict: Option<Arc<OnceLock<bool>>>,
}

impl Probe {
    /// The same probe for another execution.
    pub fn successor(&self) -> Self {
        let verdict = self.verdict.as_ref().map(|_| Arc::default());
        Self { filter: self.filter.successor(), verdict, ..self.clone() }
    }
}

/// A probe, and how it has done on this stream.
struct Trial {
    probe: Probe,
    complete: Option<Arc<Complete>>,
    /// The share of rows that it has lately kept.
    kept: f64,
    /// Batches to skip now, and after the next failure.
    resting: u32,
    next_rest: u32,
}

impl Trial {
    /// The filter, if it is to be applied to the next batch.
    fn due(&mut self) -> Option<Arc<Complete>> {
        if self.resting > 0 {
            self.resting -= 1;
            return None;
        }
        if self.complete.is_none()
            && let Phase::Complete(complete) = self.probe.filter.phase()
        {
            self.complete = Some(complete);
        }
        match &self.probe.verdict {
            Some(verdict) if verdict.get() == Some(&false) => None,
            // Another partition may have found the filter complete since we looked.
            Some(verdict) if self.complete.is_none() && *verdict.get_or_init(|| false) => {
                let Phase::Complete(complete) = self.probe.filter.phase() else { return None };
                Some(complete)
            }
            _ => self.complete.clone(),
        }
    }

    /// Records the share of a batch that was kept, and says whether to drop the rest.
    fn judge(&mut self, batch: &RecordBatch, kept: f64, is_first: bool) -> bool {
        self.kept = (3.0 * self.kept + kept) / 4.0;
        let Probe { max_kept, rival, .. } = &mut self.probe;
        let pays = match is_first {
            true => kept <= *max_kept && !rival.as_mut().is_some_and(|it| it.beats(kept, batch)),
            false => kept <= MAX_KEPT_LATER,
        };
        if let Some(verdict) = &self.probe.verdict {
            return *verdict.get_or_init(|| pays);
        }
        (self.resting, self.next_rest) = match pays {
            true => (0, self.next_rest / 4),
            false => (self.next_rest, (4 * self.next_rest + 1).min(MAX_REST)),
        };
        pays || !is_first
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        self.probe.filter.remove_reader();
    }
}

pub(super) struct Sieve {
    /// The most selective first.
    trials: Vec<Trial>,
    rows_in: Count,
    rows_probed: Count,
    rows_dropped: Count,
}

impl Sieve {
    pub fn new(probes: &[Probe], metrics: &ExecutionPlanMetricsSet, partition: usize) -> Self {
        let trial = |probe| Trial { probe, complete: None, kept: 0.0, resting: 0, next_rest: 0 };
        Self {
            trials: probes.iter().cloned().map(trial).collect(),
            rows_in: row_counter(metrics, "rows_in", partition),
            rows_probed: row_counter(metrics, "rows_probed", partition),
            rows_dropped: row_counter(metrics, "rows_dropped", partition),
        }
    }

    /// Waits for each filter as long as that is safe.
    pub async fn wait(&self) {
        for trial in &self.trials {
            trial.probe.filter.wait().await;
        }
    }

    /// The rows to keep, or `None` for all.
    pub fn sift(&mut self, batch: &RecordBatch) -> Result<Option<Vec<u32>>> {
        let (mut selection, mut probed) = (None::<Vec<u32>>, false);
        for trial in &mut self.trials {
            let candidates = selection.as_ref().map_or(batch.num_rows(), Vec::len);
            if candidates == 0 {
                break;
            }
            let Some(complete) = trial.due() else { continue };
            probed = true;
            let columns = evaluate(&trial.probe.keys, batch)?;
            let rows = complete.survivors(&columns, selection.as_deref())?;
            let kept = rows.len() as f64 / candidates as f64;
            if trial.judge(batch, kept, selection.is_none()) && rows.len() < candidates {
                selection = Some(rows);
            }
        }
        self.trials.sort_by(|a, b| a.kept.total_cmp(&b.kept));

        let rows = batch.num_rows();
        let kept = selection.as_ref().map_or(rows, Vec::len);
        self.rows_in.add(rows);
        self.rows_probed.add(if probed { rows } else { 0 });
        self.rows_dropped.add(rows - kept);
        Ok(selection)
    }
}
