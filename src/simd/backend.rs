//! The names by which users list and choose instruction sets.

use core::fmt;
use core::str::FromStr;

use super::Engine;
use crate::Error;

/// An instruction set that kernels run on. All backends set the same bits and give the same answers.
///
/// ```
/// use bloomline::*;
///
/// for backend in Backend::available() {
///     let filter = BloomFilter::builder(1_000).seed(1).backend(backend).build()?;
///     assert_eq!(filter.backend(), backend);
/// }
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// AVX-512 with its byte permutes: Ice Lake, Zen 4 and later.
    Avx512Vbmi,
    /// AVX-512 F, DQ, BW and VL: Skylake-X and later.
    Avx512,
    /// AVX2 and BMI2: Haswell, Zen and later.
    Avx2,
    /// The vectors that the build's target always has: NEON, wasm's `simd128` or SSE2.
    Portable,
    /// No vectors.
    Scalar,
}

impl Backend {
    /// Every backend, whether or not this CPU has it, from the fastest.
    pub const ALL: &[Self] =
        &[Self::Avx512Vbmi, Self::Avx512, Self::Avx2, Self::Portable, Self::Scalar];

    /// The backends that this CPU has, from the fastest. Without `std`, those that the build enables.
    pub fn available() -> impl Iterator<Item = Self> + Clone {
        Self::ALL.iter().copied().filter(|backend| backend.is_available())
    }

    /// The backend that filters use unless told otherwise.
    pub fn fastest() -> Self {
        Engine::fastest().backend()
    }

    /// Whether this CPU can run the backend.
    pub fn is_available(self) -> bool {
        Engine::detect(self).is_some()
    }

    /// The lower-case name that `Display` writes and `FromStr` reads.
    pub fn name(self) -> &'static str {
        match self {
            Self::Avx512Vbmi => "avx512vbmi",
            Self::Avx512 => "avx512",
            Self::Avx2 => "avx2",
            Self::Portable => "portable",
            Self::Scalar => "scalar",
        }
    }

    pub(crate) fn engine(self) -> Result<Engine, Error> {
        Engine::detect(self).ok_or(Error::BackendUnavailable(self))
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let named =
            Self::ALL.iter().copied().find(|backend| backend.name().eq_ignore_ascii_case(name));
        named.ok_or(Error::InvalidArgument(
            "a backend is one of avx512vbmi, avx512, avx2, portable and scalar",
        ))
    }
}
