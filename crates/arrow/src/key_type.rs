//! Which Arrow types can be keys, and which can be compared.

use arrow_schema::DataType;
use bloomline::KeyType;

use crate::Error;

/// The type of key that a column holds. Layouts, widths, scales and units do not change it.
/// `Null`, which holds no keys, has none.
///
/// # Errors
/// If the type is nested, and so cannot be a key.
pub fn key_type_of(data_type: &DataType) -> Result<Option<KeyType>, Error> {
    use DataType::*;
    Ok(Some(match data_type {
        Null => return Ok(None),
        Boolean => KeyType::Boolean,
        Int8 | Int16 | Int32 | Int64 | UInt8 | UInt16 | UInt32 | UInt64 => KeyType::Integer,
        Float16 | Float32 | Float64 => KeyType::Float,
        Decimal32(..) | Decimal64(..) | Decimal128(..) | Decimal256(..) => KeyType::Decimal,
        Utf8 | LargeUtf8 | Utf8View => KeyType::Text,
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => KeyType::Text,
        Date32 | Date64 => KeyType::Date,
        Time32(_) | Time64(_) => KeyType::Time,
        Timestamp(_, Some(_)) => KeyType::Instant,
        Timestamp(_, None) => KeyType::Timestamp,
        Duration(_) => KeyType::Duration,
        Interval(_) => KeyType::Interval,
        Dictionary(_, values) => return key_type_of(values),
        RunEndEncoded(_, values) => return key_type_of(values.data_type()),
        _ => return Err(Error::UnsupportedType(data_type.clone())),
    }))
}

/// Checks that equal values of the two types are the same key.
///
/// # Errors
/// If they are not, so that the filter would answer "absent" for values that it was given.
pub(crate) fn check_key_type(filter: Option<KeyType>, array: Option<KeyType>) -> Result<(), Error> {
    use KeyType::{Decimal, Integer};
    let Some((filter, array)) = filter.zip(array) else { return Ok(()) };
    match (filter, array) {
        (Integer, Decimal) | (Decimal, Integer) => Ok(()),
        _ if filter == array => Ok(()),
        _ => Err(Error::IncompatibleKeys { filter, array }),
    }
}
