//! `bloom_agg(column, keys, rate [, seed])`.

use std::sync::Arc;

use bloomline::{BloomFilter, Builder, Filter, Planner, Stored, View};
use bloomline_arrow::{ArrowKeys, InsertArrow, key_type_of};
use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{ScalarValue, plan_datafusion_err, plan_err};
use datafusion::error::Result;
use datafusion::logical_expr::function::{
    AccumulatorArgs, AggregateFunctionSimplification, StateFieldsArgs,
};
use datafusion::logical_expr::utils::{AggregateOrderSensitivity, format_state_name};
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, Expr, Signature, Volatility, lit,
};
use datafusion::physical_plan::expressions::Literal;

use super::failure;
use crate::random_seed;

const NAME: &str = "bloom_agg";

/// Arrow's limit for one binary view, less room for the header.
const MAX_BYTES: u64 = i32::MAX as u64 - 1024;

/// The aggregate `bloom_agg(column, keys, rate [, seed])`: a stored [`BloomFilter`] of the column's
/// values, sized for `keys` distinct ones at a false-positive rate of `rate`.
///
/// Nulls are left out. Without a seed, each query draws one while it is planned, so every part of
/// a distributed query has the same. Partial states are stored filters too, and merge in any order.
///
/// ```
/// use bloomline::*;
/// use datafusion::arrow::array::AsArray;
/// use datafusion::prelude::SessionContext;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let context = SessionContext::new();
/// context.register_udaf(bloomline_datafusion::bloom_agg());
///
/// let query = context.sql("SELECT bloom_agg(value, 1000, 0.01) FROM range(1000)").await?;
/// let batches = query.collect().await?;
/// let filter = BloomFilter::from_bytes(batches[0].column(0).as_binary_view().value(0))?;
/// assert!(filter.contains(&999));
/// # Ok(()) }
/// ```
pub fn bloom_agg() -> AggregateUDF {
    BloomAgg { signature: Signature::user_defined(Volatility::Stable) }.into()
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct BloomAgg {
    signature: Signature,
}

impl AggregateUDFImpl for BloomAgg {
    fn name(&self) -> &str {
        NAME
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, types: &[DataType]) -> Result<Vec<DataType>> {
        let ([column, keys, rate] | [column, keys, rate, _]) = types else {
            return plan_err!("{NAME} takes a column, a number of keys, a rate and perhaps a seed");
        };
        key_type_of(column).map_err(failure(NAME))?;
        if !keys.is_numeric() || !rate.is_numeric() {
            return plan_err!(
                "{NAME}: the keys and the rate must be numbers, not {keys} and {rate}"
            );
        }
        if let Some(seed) = types.get(3).filter(|seed| !seed.is_integer()) {
            return plan_err!("{NAME}: the seed must be an integer, not {seed}");
        }
        let coerced = [column.clone(), DataType::Int64, DataType::Float64];
        Ok(coerced.into_iter().chain(types.get(3).cloned()).collect())
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        // A join repeats a value for each of its partners, and views share their bytes.
        Ok(DataType::BinaryView)
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let name = format_state_name(args.name, "filter");
        Ok(vec![Arc::new(Field::new(name, DataType::BinaryView, true))])
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }

    /// Writes the seed into the plan, so that it travels with it.
    fn simplify(&self) -> Option<AggregateFunctionSimplification> {
        Some(Box::new(|mut call, context| {
            if call.params.args.len() == 3 {
                call.params.args.push(lit(random_seed(context.query_execution_start_time())));
            }
            Ok(Expr::AggregateFunction(call))
        }))
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let constant = |index: usize| {
            args.exprs[index].downcast_ref::<Literal>().map(|literal| literal.value().clone())
        };
        let refused = |rule: &str| plan_datafusion_err!("{NAME}: {rule}");
        let keys = constant(1).and_then(|keys| usize::try_from(i64::try_from(keys).ok()?).ok());
        let keys =
            keys.ok_or_else(|| refused("the number of keys must be a constant, 0 or more"))?;
        let rate = constant(2).and_then(|rate| f64::try_from(rate).ok());
        let rate = rate.ok_or_else(|| refused("the rate must be a constant, and not null"))?;
        let seed = match args.exprs.len() {
            // Window functions are not simplified, and neither is anything without the optimizer.
            3 => Some(random_seed(NAME)),
            _ => constant(3).and_then(seed_from),
        };
        let seed = seed.ok_or_else(|| refused("the seed must be a constant, and not null"))?;

        let planner = Planner::new().keys(keys.max(1) as u64).false_positive_rate(rate);
        let bytes = planner.plan().map_err(failure(NAME))?.bytes;
        if bytes > MAX_BYTES {
            return plan_err!(
                "{NAME}: the filter would take {bytes} bytes, and the limit is 2 GiB"
            );
        }
        let mut builder = BloomFilter::builder(keys).false_positive_rate(rate).seed(seed);
        if let Some(key_type) =
            key_type_of(args.expr_fields[0].data_type()).map_err(failure(NAME))?
        {
            builder = builder.key_type(key_type);
        }
        Ok(Box::new(BloomAccumulator { builder, filter: None }))
    }
}

/// Any integer is a seed: a negative one counts modulo 2^64.
fn seed_from(value: ScalarValue) -> Option<u64> {
    let wide = value.cast_to(&DataType::Decimal128(38, 0)).ok()?;
    i128::try_from(wide).ok().map(|seed| seed as u64)
}

#[derive(Debug)]
struct BloomAccumulator {
    builder: Builder<bloomline::BloomOptions>,
    /// Absent until it is needed, so that a partition without rows sends no bytes.
    filter: Option<BloomFilter>,
}

impl BloomAccumulator {
    fn filter(&mut self) -> Result<&mut BloomFilter> {
        let filter = self.filter.take().map_or_else(|| self.builder.build(), Ok);
        Ok(self.filter.insert(filter.map_err(failure(NAME))?))
    }
}

impl Accumulator for BloomAccumulator {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let keys = ArrowKeys::new(&values[0]).map_err(failure(NAME))?;
        self.filter()?.insert_arrow(&keys).map_err(failure(NAME))
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![ScalarValue::BinaryView(self.filter.as_ref().map(Stored::to_bytes))])
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        for state in states[0].as_binary_view().iter().flatten() {
            let part = BloomFilter::view(state).map_err(failure(NAME))?;
            self.filter()?.union(&part).map_err(failure(NAME))?;
        }
        Ok(())
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        Ok(ScalarValue::BinaryView(Some(self.filter()?.to_bytes())))
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.filter.as_ref().map_or(0, Filter::size_in_bytes)
    }
}
