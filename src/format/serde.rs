//! To serde, a filter is the byte string of its stored form.

/// Implements `Serialize` and `Deserialize` for a filter that is [`Load`](crate::Load).
macro_rules! serde_as_stored_bytes {
    ($filter:ty) => {
        #[cfg(feature = "serde")]
        impl ::serde::Serialize for $filter {
            fn serialize<S: ::serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_bytes(&$crate::Stored::to_bytes(self))
            }
        }

        #[cfg(feature = "serde")]
        impl<'de> ::serde::Deserialize<'de> for $filter {
            fn deserialize<D: ::serde::Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
                let bytes: ::serde_bytes::ByteBuf = ::serde_bytes::deserialize(source)?;
                $crate::Load::from_bytes(&bytes).map_err(::serde::de::Error::custom)
            }
        }
    };
}

pub(crate) use serde_as_stored_bytes;
