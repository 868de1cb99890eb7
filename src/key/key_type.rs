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
}

impl KeyType {
    const ALL: &[Self] = &[Self::Text, Self::Integer, Self::Float, Self::Address];

    /// The lower-case name that `Display` writes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Integer => "integer",
            Self::Float => "float",
            Self::Address => "address",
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
