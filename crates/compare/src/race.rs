//! Timing contenders in turns.
//!
//! Machines are noisy and change speed, so contenders take short turns, and each keeps its best.

use std::hint::black_box;
use std::time::{Duration, Instant};

use crate::report::{Report, Row};

/// Some contenders doing the same job. The first is the one that the others are compared with.
pub struct Race<'a> {
    template: Row,
    /// The keys that one run of a contender handles.
    keys: usize,
    contenders: Vec<Contender<'a>>,
}

struct Contender<'a> {
    row: Row,
    /// Does the job once, and returns the time that counts.
    run: Box<dyn FnMut() -> Duration + 'a>,
}

/// A turn repeats the job for at least this long, which also warms the cache for a small one.
const TURN: Duration = Duration::from_millis(1);
/// A job below this runs at least twice in a turn. The others' turns have pushed its table out of the
/// third-level cache, and a contender with several calls would otherwise have the only warm ones.
const WARMED_BELOW: Duration = Duration::from_millis(20);
const FEWEST_ROUNDS: usize = 3;

impl<'a> Race<'a> {
    /// As [`Row::new`], for a job of `keys` keys.
    pub fn new(call: &str, case: &str, bytes: usize, keys: usize) -> Self {
        Self { template: Row::new(call, case, bytes), keys, contenders: Vec::new() }
    }

    /// Enters a contender, and lends its row for the rate and memory. If several share a name, the
    /// fastest counts.
    pub fn enter<T>(&mut self, name: &str, mut job: impl FnMut() -> T + 'a) -> &mut Row {
        self.enter_prepared(name, || (), move |()| job())
    }

    /// [`enter`](Self::enter), for a job that uses something up. Neither `prepare` nor dropping the
    /// job's result is timed.
    pub fn enter_prepared<P, T>(
        &mut self,
        name: &str,
        mut prepare: impl FnMut() -> P + 'a,
        mut job: impl FnMut(P) -> T + 'a,
    ) -> &mut Row {
        let run = move || {
            let input = prepare();
            let start = Instant::now();
            let _result = black_box(job(black_box(input)));
            start.elapsed()
        };
        let row = Row {
            contender: name.into(),
            ns_per_key: Some(f64::INFINITY),
            ..self.template.clone()
        };
        let index = self.contenders.len();
        self.contenders.push(Contender { row, run: Box::new(run) });
        &mut self.contenders[index].row
    }

    /// Runs rounds until the report's time for a race is spent, and adds the results to it.
    pub fn run(mut self, report: &mut Report) {
        if !report.wants(&self.template.call) {
            return;
        }
        report.status(format!("timing {}, {}", self.template.call, self.template.case));
        let (start, mut rounds) = (Instant::now(), 0);
        while rounds < FEWEST_ROUNDS || start.elapsed() < report.race_time() {
            for Contender { row, run } in &mut self.contenders {
                let (turn, mut runs) = (Instant::now(), 0);
                while turn.elapsed() < if runs < 2 { WARMED_BELOW } else { TURN } {
                    runs += 1;
                    let time = run().as_secs_f64() * 1e9 / self.keys as f64;
                    row.ns_per_key = row.ns_per_key.map(|best| best.min(time));
                }
            }
            rounds += 1;
        }
        let mut rows: Vec<Row> = Vec::new();
        for Contender { row, .. } in self.contenders {
            match rows.iter_mut().find(|earlier| earlier.contender == row.contender) {
                Some(earlier) if row.ns_per_key < earlier.ns_per_key => *earlier = row,
                Some(_) => {}
                None => rows.push(row),
            }
        }
        report.add(rows);
    }
}
