//! Selective joins on keys that, unlike TPC-H's, are not dense integers.

use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, Int64Array, RecordBatch, RecordBatchIterator, StringViewArray,
};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::tables::{BATCH_ROWS, Table};

/// Each query's name, and its key. One account in 50 is in segment 7.
pub fn queries() -> Vec<(String, String)> {
    let query = |key| {
        format!(
            "select count(*), sum(events.amount) from accounts join events \
             on accounts.{key} = events.{key} where accounts.segment = 7"
        )
    };
    vec![("int64".into(), query("id")), ("string".into(), query("email"))]
}

/// For each unit of scale, a million accounts, and five million events of random accounts.
pub fn tables(scale: f64) -> Vec<Table> {
    let accounts = ((1e6 * scale) as u64).max(1);
    let mut random = SmallRng::seed_from_u64(1);
    vec![
        table("accounts", "segment", accounts, |row| row),
        table("events", "amount", 5 * accounts, move |_| random.random_range(0..accounts)),
    ]
}

fn table(
    name: &'static str,
    number_column: &'static str,
    rows: u64,
    mut account_of: impl FnMut(u64) -> u64 + Send + 'static,
) -> Table {
    let mut batch = move |rows: std::ops::Range<u64>| {
        let id_of = |row| SmallRng::seed_from_u64(account_of(row)).random::<i64>();
        let ids: Int64Array = rows.clone().map(id_of).collect::<Vec<_>>().into();
        let emails = ids.values().iter().map(|id| format!("{id:016x}@example.com"));
        let emails = StringViewArray::from_iter_values(emails);
        let numbers = Int64Array::from_iter_values(rows.map(|row| (row % 50) as i64));
        let columns: [ArrayRef; 3] = [Arc::new(ids), Arc::new(emails), Arc::new(numbers)];
        RecordBatch::try_from_iter(["id", "email", number_column].into_iter().zip(columns))
    };
    let schema = batch(0..0).expect("columns of one length").schema();
    let starts = (0..rows).step_by(BATCH_ROWS);
    let batches = starts.map(move |start| batch(start..rows.min(start + BATCH_ROWS as u64)));
    (name, Box::new(|| Box::new(RecordBatchIterator::new(batches, schema))))
}
