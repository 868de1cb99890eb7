//! Detection and dispatch.

use super::{Backend, Line, POSITION_BITS, Simd, Task, portable::Portable, scalar::Scalar};
#[cfg(x86_vectors)]
use super::{avx2::Avx2, avx512::Avx512};

/// Gives a token its `detect` and `enter` from one list of features, so that detection covers
/// exactly what the compiler may use.
#[cfg(x86_vectors)]
macro_rules! detect_and_enter {
    ($token:ty, $value:expr, [$($feature:tt),+]) => {
        impl $token {
            /// The token, if this CPU has the set. Without `std`, the build's features decide.
            pub(super) fn detect() -> Option<Self> {
                #[cfg(feature = "std")]
                let present = $(std::is_x86_feature_detected!($feature))&&+;
                #[cfg(not(feature = "std"))]
                let present = cfg!(all($(target_feature = $feature),+));
                present.then_some($value)
            }

            #[inline(always)]
            pub(super) fn enter<T: Task>(self, task: T) -> T::Output {
                $(#[target_feature(enable = $feature)])+
                fn compiled<T: Task>(token: $token, task: T) -> T::Output {
                    task.run(token)
                }
                // SAFETY: `self` came from `detect`, which found each of these features.
                unsafe { compiled(self, task) }
            }
        }
    };
}

/// Defines always-inlined methods whose bodies call intrinsics, on a token or on a vector made by one.
#[cfg(x86_vectors)]
macro_rules! intrinsics {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis fn $name:ident($($parameter:tt)*) $(-> $output:ty)? $body:block
    )+) => {$(
        $(#[$attribute])*
        #[inline(always)]
        $visibility fn $name($($parameter)*) $(-> $output)? {
            // SAFETY: `self` proves that the CPU has its instruction set. Loads and stores go through
            // references, but for one call, which gives its own reason.
            unsafe { $body }
        }
    )+};
}

#[cfg(x86_vectors)]
pub(super) use {detect_and_enter, intrinsics};

/// A backend that this CPU is known to have.
#[derive(Clone, Copy)]
pub(crate) enum Engine {
    #[cfg(x86_vectors)]
    Avx512Vbmi(Avx512<true>),
    #[cfg(x86_vectors)]
    Avx512(Avx512<false>),
    #[cfg(x86_vectors)]
    Avx2(Avx2),
    Portable,
    Scalar,
}

impl Engine {
    pub(crate) fn detect(backend: Backend) -> Option<Self> {
        match backend {
            #[cfg(x86_vectors)]
            Backend::Avx512Vbmi => Avx512::<true>::detect().map(Self::Avx512Vbmi),
            #[cfg(x86_vectors)]
            Backend::Avx512 => Avx512::<false>::detect().map(Self::Avx512),
            #[cfg(x86_vectors)]
            Backend::Avx2 => Avx2::detect().map(Self::Avx2),
            #[cfg(not(x86_vectors))]
            Backend::Avx512Vbmi | Backend::Avx512 | Backend::Avx2 => None,
            Backend::Portable => Some(Self::Portable),
            Backend::Scalar => Some(Self::Scalar),
        }
    }

    pub(crate) fn fastest() -> Self {
        match Backend::ALL.iter().copied().find_map(Self::detect) {
            // Without vectors `wide` only imitates them.
            Some(Self::Portable) if cfg!(not(baseline_vectors)) => Self::Scalar,
            found => found.unwrap_or(Self::Scalar),
        }
    }

    pub(crate) fn backend(self) -> Backend {
        match self {
            #[cfg(x86_vectors)]
            Self::Avx512Vbmi(_) => Backend::Avx512Vbmi,
            #[cfg(x86_vectors)]
            Self::Avx512(_) => Backend::Avx512,
            #[cfg(x86_vectors)]
            Self::Avx2(_) => Backend::Avx2,
            Self::Portable => Backend::Portable,
            Self::Scalar => Backend::Scalar,
        }
    }

    /// The one dispatch.
    #[inline(always)]
    pub(crate) fn run<T: Task>(self, task: T) -> T::Output {
        // Out of line like the others, or every caller would pay for these stack frames.
        #[inline(never)]
        fn baseline<S: Simd, T: Task>(token: S, task: T) -> T::Output {
            task.run(token)
        }
        match self {
            #[cfg(x86_vectors)]
            Self::Avx512Vbmi(token) => token.enter(task),
            #[cfg(x86_vectors)]
            Self::Avx512(token) => token.enter(task),
            #[cfg(x86_vectors)]
            Self::Avx2(token) => token.enter(task),
            Self::Portable => baseline(Portable, task),
            Self::Scalar => baseline(Scalar, task),
        }
    }

    /// Runs a plain loop, which the compiler may vectorise with this set. Mark the closure
    /// `#[inline(always)]`.
    #[inline(always)]
    pub(crate) fn vectorize<R>(self, work: impl FnOnce() -> R) -> R {
        struct Plain<F>(F);
        impl<R, F: FnOnce() -> R> Task for Plain<F> {
            type Output = R;
            #[inline(always)]
            fn run<S: Simd>(self, _: S) -> R {
                (self.0)()
            }
        }
        self.run(Plain(work))
    }

    #[cfg(x86_vectors)]
    #[inline(always)]
    pub(super) fn avx512(self) -> Option<Avx512<false>> {
        match self {
            Self::Avx512Vbmi(token) => Some(token.without_vbmi()),
            Self::Avx512(token) => Some(token),
            _ => None,
        }
    }

    /// [`Simd::has_all`] for one key, outside any task.
    #[inline(always)]
    pub(crate) fn has_all(self, line: &Line, pattern: u64) -> bool {
        struct HasAll<'a>(&'a Line, u64);
        impl Task for HasAll<'_> {
            type Output = bool;
            #[inline(always)]
            fn run<S: Simd>(self, simd: S) -> bool {
                simd.has_all(self.0, self.1)
            }
        }
        self.run(HasAll(line, pattern))
    }

    /// [`Simd::set_all`] for one key, outside any task.
    #[inline(always)]
    pub(crate) fn set_all(self, line: &mut Line, pattern: u64) -> bool {
        struct SetAll<'a>(&'a mut Line, u64);
        impl Task for SetAll<'_> {
            type Output = bool;
            #[inline(always)]
            fn run<S: Simd>(self, simd: S) -> bool {
                simd.set_all(self.0, self.1)
            }
        }
        self.run(SetAll(line, pattern))
    }

    /// [`has_all`](Self::has_all) for a key that uses all eight lanes, at the bytes of `positions`
    /// modulo 64. With AVX-512 it needs no call.
    #[inline(always)]
    pub(crate) fn has_eight(self, line: &Line, positions: u64) -> bool {
        #[cfg(x86_vectors)]
        if let Some(token) = self.avx512() {
            return token.has_eight(line, positions);
        }
        self.has_all(line, positions & POSITION_BITS)
    }

    /// [`set_all`](Self::set_all), as [`has_eight`](Self::has_eight).
    #[inline(always)]
    pub(crate) fn set_eight(self, line: &mut Line, positions: u64) -> bool {
        #[cfg(x86_vectors)]
        if let Some(token) = self.avx512() {
            return token.set_eight(line, positions);
        }
        self.set_all(line, positions & POSITION_BITS)
    }
}
