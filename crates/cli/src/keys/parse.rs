//! From typed text to the key that the library, Arrow and SQL make of the same value.

use std::net::IpAddr;
use std::str;

use anyhow::{Result, anyhow, ensure};
use arrow_array::timezone::Tz;
use arrow_array::types::{Date32Type, Decimal256Type, DecimalType};
use arrow_buffer::{IntervalMonthDayNano, i256};
use arrow_cast::parse::{
    Parser, parse_decimal, parse_interval_month_day_nano, string_to_datetime,
    string_to_time_nanoseconds,
};
use bloomline::{Key, KeyHasher, KeyType};

use crate::quote::quote;

const NANOSECONDS_PER_SECOND: i64 = 1_000_000_000;
const NANOSECONDS_PER_DAY: i64 = 86_400 * NANOSECONDS_PER_SECOND;

/// The types of key that can be typed, each with an example.
pub const TYPED: [(KeyType, &str); 12] = [
    (KeyType::Text, "any bytes"),
    (KeyType::Integer, "-42"),
    (KeyType::Float, "1.5e-3"),
    (KeyType::Address, "192.0.2.1 or 2001:db8::1"),
    (KeyType::Boolean, "true"),
    (KeyType::Decimal, "1234.50"),
    (KeyType::Date, "2024-12-31"),
    (KeyType::Time, "23:59:59.5"),
    (KeyType::Timestamp, "2024-12-31 23:59:59.5"),
    (KeyType::Instant, "2024-12-31T23:59:59.5+01:00"),
    (KeyType::Duration, "2 hours 1.5 seconds"),
    (KeyType::Interval, "1 month 2 days"),
];

/// Reads text as one type of key, for the filters of one seed.
#[derive(Clone)]
pub struct KeyParser {
    pub key_type: KeyType,
    pub hasher: KeyHasher,
    example: &'static str,
    utc: Tz,
}

impl KeyParser {
    pub fn new(key_type: KeyType, hasher: KeyHasher) -> Result<Self> {
        let example = TYPED.iter().find(|(typed, _)| *typed == key_type);
        ensure!(
            example.is_some(),
            "the filter's keys are of type {key_type}, which cannot be read from text; \
             probe it from the library or SQL"
        );
        let example = example.map_or("", |(_, example)| example);
        Ok(Self { key_type, hasher, example, utc: "+00:00".parse()? })
    }

    /// The key's digest. Spaces around anything but text do not count.
    #[inline]
    pub fn digest(&self, text: &[u8]) -> Result<u64> {
        if self.key_type == KeyType::Text {
            return Ok(self.hasher.bytes(text));
        }
        Ok(self.value(text)?.digest(&self.hasher))
    }

    /// The value, for any type but text.
    #[inline]
    pub fn value(&self, text: &[u8]) -> Result<Value> {
        let value = str::from_utf8(text.trim_ascii()).ok().and_then(|text| self.parse(text));
        value.ok_or_else(|| {
            anyhow!(
                "{} is not a key of type {}, such as {}",
                quote(text),
                self.key_type,
                self.example
            )
        })
    }

    /// The digest of the 32-bit float that is written so, if that is another number than the 64-bit
    /// one. A filter does not record the width of its floats, and `0.1f32` is not `0.1`.
    pub fn narrow_float_digest(&self, text: &[u8]) -> Option<u64> {
        if self.key_type != KeyType::Float {
            return None;
        }
        let text = str::from_utf8(text.trim_ascii()).ok()?;
        let (wide, narrow) = (text.parse::<f64>().ok()?, text.parse::<f32>().ok()?);
        let is_its_spelling = || ryu::Buffer::new().format(narrow).parse() == Ok(wide);
        (f64::from(narrow) != wide && is_its_spelling()).then(|| narrow.digest(&self.hasher))
    }

    #[inline]
    fn parse(&self, text: &str) -> Option<Value> {
        Some(match self.key_type {
            KeyType::Integer => match text.parse::<i64>() {
                Ok(integer) => Value::Signed(integer.into()),
                Err(_) if text.starts_with('-') => Value::Signed(text.parse().ok()?),
                Err(_) => Value::Unsigned(text.parse().ok()?),
            },
            KeyType::Float => Value::Float(text.parse().ok()?),
            KeyType::Address => Value::Address(text.parse().ok()?),
            KeyType::Boolean => match text.to_ascii_lowercase().as_str() {
                "true" | "t" | "1" => Value::Boolean(true),
                "false" | "f" | "0" => Value::Boolean(false),
                _ => return None,
            },
            KeyType::Decimal => {
                let scale = scale_of(text)?;
                let digits =
                    parse_decimal::<Decimal256Type>(text, Decimal256Type::MAX_PRECISION, scale);
                Value::Decimal { digits: digits.ok()?, scale }
            }
            KeyType::Date => Value::Date(Date32Type::parse(text)?),
            KeyType::Time => Value::Time(string_to_time_nanoseconds(text).ok()?),
            KeyType::Timestamp | KeyType::Instant => {
                let time = string_to_datetime(&self.utc, text).ok()?;
                let whole = i128::from(time.timestamp()) * i128::from(NANOSECONDS_PER_SECOND);
                Value::Timestamp(whole + i128::from(time.timestamp_subsec_nanos()))
            }
            // A bare number would be read as months, which nobody means.
            KeyType::Duration | KeyType::Interval if text.parse::<f64>().is_ok() => return None,
            KeyType::Duration => {
                let span =
                    parse_interval_month_day_nano(text).ok().filter(|span| span.months == 0)?;
                let days = i128::from(span.days) * i128::from(NANOSECONDS_PER_DAY);
                Value::Duration(days + i128::from(span.nanoseconds))
            }
            KeyType::Interval => Value::Interval(parse_interval_month_day_nano(text).ok()?),
            _ => return None,
        })
    }
}

/// A value that was read from text. Dates count days, and times count nanoseconds.
pub enum Value {
    Signed(i128),
    Unsigned(u128),
    Float(f64),
    Address(IpAddr),
    Boolean(bool),
    Decimal { digits: i256, scale: i8 },
    Date(i32),
    Time(i64),
    Timestamp(i128),
    Duration(i128),
    Interval(IntervalMonthDayNano),
}

impl Key for Value {
    #[inline]
    fn digest(&self, hasher: &KeyHasher) -> u64 {
        match *self {
            Self::Signed(integer) => integer.digest(hasher),
            Self::Unsigned(integer) => integer.digest(hasher),
            Self::Float(float) => float.digest(hasher),
            Self::Address(address) => address.digest(hasher),
            Self::Boolean(boolean) => boolean.digest(hasher),
            Self::Decimal { digits, scale } => {
                bloomline_arrow::decimal_digest(digits, scale, hasher)
            }
            Self::Date(days) => days.digest(hasher),
            Self::Time(nanoseconds) => nanoseconds.digest(hasher),
            // Modulo 2^64, as the keys of Arrow columns are.
            Self::Timestamp(nanoseconds) | Self::Duration(nanoseconds) => {
                (nanoseconds as i64).digest(hasher)
            }
            Self::Interval(span) => (span.months, span.days, span.nanoseconds).digest(hasher),
        }
    }
}

/// The places after the point that a decimal needs, so that parsing it rounds nothing.
fn scale_of(text: &str) -> Option<i8> {
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let fraction = digits.split_once('.').map_or("", |(_, fraction)| fraction);
    let places = i64::try_from(fraction.trim_end_matches('0').len()).ok()?;
    i8::try_from(places.checked_sub(exponent.parse().ok()?)?).ok()
}
