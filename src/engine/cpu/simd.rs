//! Sixteen f32 lanes on each instruction set. All `unsafe` in the CPU kernels' arithmetic is here.
//!
//! Safety, throughout: a value of an instruction set's type is made only by `Isa::available`, after the CPU
//! was seen to have that set, and every load and store goes through a reference to a whole array.
#![allow(unsafe_code)]

pub const LANES: usize = 16;
pub type Lanes<T> = [T; LANES];

pub trait Simd: Copy {
    type Vector: Copy;
    /// Whether there are 32 registers of 16 lanes, and so room for larger tiles.
    const WIDE: bool = false;

    fn splat(self, value: f32) -> Self::Vector;
    fn load(self, values: &Lanes<f32>) -> Self::Vector;
    fn load_f16(self, bits: &Lanes<u16>) -> Self::Vector;
    /// Widens the low or the high bf16 of each pair.
    fn load_bf16(self, pairs: &Lanes<u32>, high: bool) -> Self::Vector;
    fn store(self, vector: Self::Vector, into: &mut Lanes<f32>);
    fn mul_add(self, a: Self::Vector, b: Self::Vector, sum: Self::Vector) -> Self::Vector;

    #[inline(always)]
    fn load_bits(self, bits: &Lanes<u32>) -> Self::Vector {
        // Safety: both arrays have one layout, and any bits are an f32.
        self.load(unsafe { &*bits.as_ptr().cast() })
    }

    /// Adds the dot product of one bf16 pair with each of sixteen.
    #[inline(always)]
    fn dot_bf16(self, pair: u32, pairs: &Lanes<u32>, sum: Self::Vector) -> Self::Vector {
        dot_by_parts(self, pair, pairs, sum)
    }
}

#[inline(always)]
fn dot_by_parts<S: Simd>(simd: S, pair: u32, pairs: &Lanes<u32>, sum: S::Vector) -> S::Vector {
    let sum = simd.mul_add(simd.splat(widen(pair, true)), simd.load_bf16(pairs, true), sum);
    simd.mul_add(simd.splat(widen(pair, false)), simd.load_bf16(pairs, false), sum)
}

#[inline(always)]
pub fn widen(pair: u32, high: bool) -> f32 {
    f32::from_bits(if high { pair & 0xFFFF_0000 } else { pair << 16 })
}

/// Asks for a cache line. Any address will do.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // Safety: a prefetch never faults, and every x86-64 CPU has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Work that is compiled once for each instruction set. `run` must be `#[inline(always)]`.
pub trait Task {
    fn run<S: Simd>(self, simd: S);
}

#[derive(Debug, Clone, Copy)]
pub struct Isa(Set);

#[derive(Debug, Clone, Copy)]
enum Set {
    #[cfg(target_arch = "x86_64")]
    Avx512Bf16,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    Portable,
}

impl Isa {
    /// Fastest first.
    pub fn available() -> Vec<Self> {
        Self::beyond_portable().into_iter().chain([Set::Portable]).map(Self).collect()
    }

    #[cfg(target_arch = "x86_64")]
    fn beyond_portable() -> Vec<Set> {
        let avx2 = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c");
        let avx512 = avx2 && is_x86_feature_detected!("avx512f");
        let bf16 = avx512 && is_x86_feature_detected!("avx512bf16") && is_x86_feature_detected!("avx512bw");
        let found = [(bf16, Set::Avx512Bf16), (avx512, Set::Avx512), (avx2, Set::Avx2)];
        found.into_iter().filter_map(|(present, set)| present.then_some(set)).collect()
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn beyond_portable() -> Vec<Set> {
        Vec::new()
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Set::Avx512Bf16 => "avx512-bf16",
            #[cfg(target_arch = "x86_64")]
            Set::Avx512 => "avx512",
            #[cfg(target_arch = "x86_64")]
            Set::Avx2 => "avx2",
            Set::Portable => "portable",
        }
    }

    pub fn is_wide(self) -> bool {
        self.name().starts_with("avx512")
    }

    pub fn has_bf16_dot(self) -> bool {
        self.name().ends_with("bf16")
    }

    /// The same set without the instruction that rounds activations to bf16.
    pub fn exact(self) -> Self {
        #[cfg(target_arch = "x86_64")]
        if self.has_bf16_dot() {
            return Self(Set::Avx512);
        }
        self
    }

    pub fn run(self, task: impl Task) {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Set::Avx512Bf16 => unsafe { x86::with_avx512_bf16(task) },
            #[cfg(target_arch = "x86_64")]
            Set::Avx512 => unsafe { x86::with_avx512(task) },
            #[cfg(target_arch = "x86_64")]
            Set::Avx2 => unsafe { x86::with_avx2(task) },
            Set::Portable => task.run(Portable),
        }
    }
}

/// Plain arrays, which the compiler vectorises with whatever the target always has.
#[derive(Clone, Copy)]
struct Portable;

impl Simd for Portable {
    type Vector = Lanes<f32>;

    #[inline(always)]
    fn splat(self, value: f32) -> Lanes<f32> {
        [value; LANES]
    }

    #[inline(always)]
    fn load(self, values: &Lanes<f32>) -> Lanes<f32> {
        *values
    }

    #[inline(always)]
    fn load_f16(self, bits: &Lanes<u16>) -> Lanes<f32> {
        bits.map(|bits| half::f16::from_bits(bits).to_f32())
    }

    #[inline(always)]
    fn load_bf16(self, pairs: &Lanes<u32>, high: bool) -> Lanes<f32> {
        pairs.map(|pair| widen(pair, high))
    }

    #[inline(always)]
    fn store(self, vector: Lanes<f32>, into: &mut Lanes<f32>) {
        *into = vector;
    }

    #[inline(always)]
    fn mul_add(self, a: Lanes<f32>, b: Lanes<f32>, mut sum: Lanes<f32>) -> Lanes<f32> {
        for lane in 0..LANES {
            // Without the instruction, a fused multiply-add is a slow library call.
            let fused = cfg!(target_arch = "aarch64");
            sum[lane] =
                if fused { a[lane].mul_add(b[lane], sum[lane]) } else { a[lane] * b[lane] + sum[lane] };
        }
        sum
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::{Lanes, Simd, Task};
    use std::arch::x86_64::*;
    use std::mem::transmute;

    #[target_feature(enable = "avx2,fma,f16c")]
    pub fn with_avx2(task: impl Task) {
        task.run(Avx2);
    }

    #[target_feature(enable = "avx512f")]
    pub fn with_avx512(task: impl Task) {
        task.run(Avx512::<false>);
    }

    #[target_feature(enable = "avx512f,avx512bf16")]
    pub fn with_avx512_bf16(task: impl Task) {
        task.run(Avx512::<true>);
    }

    #[derive(Clone, Copy)]
    struct Avx2;

    #[repr(C, packed)]
    struct Unaligned(__m256i);

    impl Simd for Avx2 {
        type Vector = [__m256; 2];

        #[inline(always)]
        fn splat(self, value: f32) -> [__m256; 2] {
            unsafe { [_mm256_set1_ps(value); 2] }
        }

        #[inline(always)]
        fn load(self, values: &Lanes<f32>) -> [__m256; 2] {
            unsafe { [_mm256_loadu_ps(values.as_ptr()), _mm256_loadu_ps(values[8..].as_ptr())] }
        }

        #[inline(always)]
        fn load_f16(self, bits: &Lanes<u16>) -> [__m256; 2] {
            unsafe {
                let [first, second] = transmute::<Lanes<u16>, [__m128i; 2]>(*bits);
                [_mm256_cvtph_ps(first), _mm256_cvtph_ps(second)]
            }
        }

        #[inline(always)]
        fn load_bf16(self, pairs: &Lanes<u32>, high: bool) -> [__m256; 2] {
            unsafe {
                // Read again for each half. Holding the pairs in between would take two registers from the sums.
                let first = pairs.as_ptr().cast::<Unaligned>().read_volatile().0;
                let second = pairs[8..].as_ptr().cast::<Unaligned>().read_volatile().0;
                let mask = _mm256_set1_epi32(!0xFFFF);
                transmute::<[__m256i; 2], [__m256; 2]>(if high {
                    [_mm256_and_si256(first, mask), _mm256_and_si256(second, mask)]
                } else {
                    [_mm256_slli_epi32::<16>(first), _mm256_slli_epi32::<16>(second)]
                })
            }
        }

        #[inline(always)]
        fn store(self, vector: [__m256; 2], into: &mut Lanes<f32>) {
            *into = unsafe { transmute::<[__m256; 2], Lanes<f32>>(vector) };
        }

        #[inline(always)]
        fn mul_add(self, a: [__m256; 2], b: [__m256; 2], sum: [__m256; 2]) -> [__m256; 2] {
            unsafe { [_mm256_fmadd_ps(a[0], b[0], sum[0]), _mm256_fmadd_ps(a[1], b[1], sum[1])] }
        }
    }

    #[derive(Clone, Copy)]
    struct Avx512<const BF16: bool>;

    impl<const BF16: bool> Simd for Avx512<BF16> {
        type Vector = __m512;
        const WIDE: bool = true;

        #[inline(always)]
        fn splat(self, value: f32) -> __m512 {
            unsafe { _mm512_set1_ps(value) }
        }

        #[inline(always)]
        fn load(self, values: &Lanes<f32>) -> __m512 {
            unsafe { _mm512_loadu_ps(values.as_ptr()) }
        }

        #[inline(always)]
        fn load_f16(self, bits: &Lanes<u16>) -> __m512 {
            unsafe { _mm512_cvtph_ps(_mm256_loadu_si256(bits.as_ptr().cast())) }
        }

        #[inline(always)]
        fn load_bf16(self, pairs: &Lanes<u32>, high: bool) -> __m512 {
            unsafe {
                let pairs = _mm512_loadu_si512(pairs.as_ptr().cast());
                let mask = _mm512_set1_epi32(!0xFFFF);
                _mm512_castsi512_ps(if high {
                    _mm512_and_si512(pairs, mask)
                } else {
                    _mm512_slli_epi32::<16>(pairs)
                })
            }
        }

        #[inline(always)]
        fn store(self, vector: __m512, into: &mut Lanes<f32>) {
            unsafe { _mm512_storeu_ps(into.as_mut_ptr(), vector) }
        }

        #[inline(always)]
        fn mul_add(self, a: __m512, b: __m512, sum: __m512) -> __m512 {
            unsafe { _mm512_fmadd_ps(a, b, sum) }
        }

        #[inline(always)]
        fn dot_bf16(self, pair: u32, pairs: &Lanes<u32>, sum: __m512) -> __m512 {
            if !BF16 {
                return super::dot_by_parts(self, pair, pairs, sum);
            }
            unsafe {
                let pair = transmute::<__m512i, __m512bh>(_mm512_set1_epi32(pair as i32));
                _mm512_dpbf16_ps(sum, pair, transmute::<Lanes<u32>, __m512bh>(*pairs))
            }
        }
    }
}
