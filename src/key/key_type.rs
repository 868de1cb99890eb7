//! The label that tells other programs how to probe a stored filter.

use core::fmt;

/// What a filter's keys are, if its builder said so.
///
/// The label is stored with the filter, so that a program given only the file can tell the text `7`
/// from the integer 7. The library does not check keys against it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
// The numbers are stored, and never change. 0 stands for no label.
pub enum KeyType {
    /// Strings or bytes.
    Text = 1,
    /// Integers of any width.
    Integer = 2,
    /// Floats of any width.
    Float = 3,
    /// IPv4 and IPv6 addresses.
    Address = 4,
    /// Booleans.
    Boolean = 5,
    /// Decimal numbers. A whole one is the same key as the integer.
    Decimal = 6,
    /// Dates, as days since 1970.
    Date = 7,
    /// Times of day, as nanoseconds.
    Time = 8,
    /// Dates with a time but no zone, as nanoseconds since 1970.
    Timestamp = 9,
    /// Points in time, as nanoseconds since 1970 in UTC.
    Instant = 10,
    /// Lengths of time, as nanoseconds.
    Duration = 11,
    /// Calendar intervals, as `(months, days, nanoseconds)`.
    Interval = 12,
    /// Tuples of several values.
    Composite = 13,
}

impl KeyType {
    const ALL: &[Self] = &[
        Self::Text,
        Self::Integer,
        Self::Float,
        Self::Address,
        Self::Boolean,
        Self::Decimal,
        Self::Date,
        Self::Time,
        Self::Timestamp,
        Self::Instant,
        Self::Duration,
        Self::Interval,
        Self::Composite,
    ];

    /// The lower-case name that `Display` writes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Integer => "integer",
            Self::Float => "float",
            Self::Address => "address",
            Self::Boolean => "boolean",
            Self::Decimal => "decimal",
            Self::Date => "date",
            Self::Time => "time",
            Self::Timestamp => "timestamp",
            Self::Instant => "instant",
            Self::Duration => "duration",
            Self::Interval => "interval",
            Self::Composite => "composite",
        }
    }

    pub(crate) fn from_code(code: u64) -> Option<Self> {
        Self::ALL.iter().copied().find(|&known| known as u64 == code)
    }
}

impl fmt::Display for KeyType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
