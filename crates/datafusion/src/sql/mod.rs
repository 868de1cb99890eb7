//! The SQL functions, whose filters are ordinary stored Bloom filters.

mod aggregate;
mod constant;
mod contains;

use std::error::Error;

use datafusion::error::DataFusionError;

pub use aggregate::bloom_agg;
pub use constant::BloomConstantRule;
pub use contains::bloom_contains;

/// An error of the library, under the name of the function that met it.
fn failure<E: Error>(function: &'static str) -> impl Fn(E) -> DataFusionError {
    move |error| DataFusionError::Execution(format!("{function}: {error}"))
}
