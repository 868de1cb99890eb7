//! `bloom_contains(filter, column)`.

use std::collections::HashMap;
use std::sync::Arc;

use bloomline::{BloomFilter, Filter, View};
use bloomline_arrow::{ArrowKeys, ProbeArrow, key_type_of};
use datafusion::arrow::array::{Array, ArrayRef, AsArray, BooleanArray, BooleanBufferBuilder};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::utils::take_function_args;
use datafusion::common::{ScalarValue, plan_err};
use datafusion::error::Result;
use datafusion::logical_expr::{
    ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

use super::failure;

pub(super) const NAME: &str = "bloom_contains";

/// The function `bloom_contains(filter, column)`: whether a stored [`BloomFilter`] may hold each
/// value. It is null where either argument is.
///
/// It fails if the bytes are not an intact filter, or if the filter names a key type that the
/// column's values cannot be compared with.
///
/// ```
/// use datafusion::prelude::SessionContext;
///
/// # #[tokio::main] async fn main() -> datafusion::error::Result<()> {
/// let context = SessionContext::new();
/// bloomline_datafusion::install(&context);
///
/// let filter = "SELECT bloom_agg(value, 10, 1e-9) FROM range(10)";
/// let query = format!("SELECT * FROM range(1000) WHERE bloom_contains(({filter}), value)");
/// assert_eq!(context.sql(&query).await?.count().await?, 10);
/// # Ok(()) }
/// ```
pub fn bloom_contains() -> ScalarUDF {
    BloomContains { signature: Signature::any(2, Volatility::Immutable) }.into()
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct BloomContains {
    signature: Signature,
}

impl ScalarUDFImpl for BloomContains {
    fn name(&self) -> &str {
        NAME
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        let [filter, column] = take_function_args(NAME, types)?;
        if !is_binary(filter) {
            return plan_err!("{NAME}: the first argument must be a filter's bytes, not {filter}");
        }
        key_type_of(column).map_err(failure(NAME))?;
        Ok(DataType::Boolean)
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let [filter, column] = take_function_args(NAME, args.args)?;
        let column = column.into_array(args.number_rows)?;
        match filter {
            ColumnarValue::Scalar(filter) => {
                let bytes = bytes_of(filter)?;
                let filter = bytes.as_deref().map(BloomFilter::view).transpose();
                probe(filter.map_err(failure(NAME))?.as_ref(), &column)
            }
            ColumnarValue::Array(filters) => probe_each(&filters, &column),
        }
    }
}

fn is_binary(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(_, values) => is_binary(values),
        _ => data_type.is_binary() || data_type.is_null(),
    }
}

pub(super) fn bytes_of(filter: ScalarValue) -> Result<Option<Vec<u8>>> {
    use ScalarValue::{Binary, BinaryView, LargeBinary};
    match filter {
        Binary(bytes) | LargeBinary(bytes) | BinaryView(bytes) => Ok(bytes),
        other => bytes_of(other.cast_to(&DataType::BinaryView)?),
    }
}

/// Probes one filter, or a null, with every row.
pub(super) fn probe(filter: Option<&impl Filter>, column: &ArrayRef) -> Result<ColumnarValue> {
    let Some(filter) = filter else { return Ok(ColumnarValue::Scalar(ScalarValue::Boolean(None))) };
    let keys = ArrowKeys::new(column).map_err(failure(NAME))?;
    let (hits, _) = filter.contains_arrow(&keys).map_err(failure(NAME))?.into_parts();
    Ok(ColumnarValue::Array(Arc::new(BooleanArray::new(hits, keys.unmatchable()))))
}

/// Probes each row's own filter. Rows that share their bytes have them verified once.
fn probe_each(filters: &ArrayRef, column: &ArrayRef) -> Result<ColumnarValue> {
    let filters = cast(filters, &DataType::BinaryView)?;
    let mut rows_by_filter = HashMap::new();
    for (row, bytes) in (0u32..).zip(filters.as_binary_view()) {
        if let Some(bytes) = bytes {
            rows_by_filter.entry(bytes.as_ptr_range()).or_insert((bytes, Vec::new())).1.push(row);
        }
    }

    let keys = ArrowKeys::new(column).map_err(failure(NAME))?;
    let mut hits = BooleanBufferBuilder::new(keys.len());
    hits.append_n(keys.len(), false);
    for (bytes, mut rows) in rows_by_filter.into_values() {
        let filter = BloomFilter::view(bytes).map_err(failure(NAME))?;
        filter.refine_arrow(&keys, &mut rows).map_err(failure(NAME))?;
        rows.into_iter().for_each(|row| hits.set_bit(row as usize, true));
    }
    let nulls = NullBuffer::union(filters.nulls(), keys.unmatchable().as_ref());
    Ok(ColumnarValue::Array(Arc::new(BooleanArray::new(hits.finish(), nulls))))
}
