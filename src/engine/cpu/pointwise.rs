//! Row-wise functions in plain arithmetic. The compiler vectorises them, and every instruction set gives
//! the same bits.

use super::simd::{LANES, Lanes, Simd, Task};

/// eˣ to about two units in the last place, and exactly 0 below −87.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    // Adding 1.5 × 2²³ rounds to a whole number, which lands in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    // ln 2 in two parts; the first is short enough to be multiplied exactly.
    const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
    let clamped = x.clamp(-87.0, 88.0);
    let rounded = clamped * std::f32::consts::LOG2_E + ROUNDER;
    let twos = rounded - ROUNDER;
    let r = clamped - twos * LN_2[0] - twos * LN_2[1];
    let tail = 1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0 + r * (1.0 / 5040.0)));
    let series = 1.0 + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * tail)));
    let scale = f32::from_bits(rounded.to_bits().wrapping_add(127) << 23);
    if x < -87.0 { 0.0 } else { series * scale }
}

pub struct RmsNorm<'a> {
    pub row: &'a [f32],
    pub weight: &'a [f32],
    pub epsilon: f32,
    pub into: &'a mut [f32],
}

impl Task for RmsNorm<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, _simd: S) {
        let mut squares: Lanes<f32> = [0.0; LANES];
        for values in self.row.as_chunks::<LANES>().0 {
            for (square, value) in squares.iter_mut().zip(values) {
                *square += value * value;
            }
        }
        let scale = 1.0 / (squares.iter().sum::<f32>() / self.row.len() as f32 + self.epsilon).sqrt();
        for ((into, value), weight) in self.into.iter_mut().zip(self.row).zip(self.weight) {
            *into = value * scale * weight;
        }
    }
}

pub struct Swiglu<'a> {
    pub gate_up: &'a [f32],
    pub into: &'a mut [f32],
}

impl Task for Swiglu<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, _simd: S) {
        let (gate, up) = self.gate_up.split_at(self.into.len());
        for ((into, gate), up) in self.into.iter_mut().zip(gate).zip(up) {
            *into = gate / (1.0 + exp(-gate)) * up;
        }
    }
}

/// Turns each pair of a head's halves by its angle.
#[inline(always)]
pub fn rotate(head: &mut [f32], cosines: &[f32], sines: &[f32]) {
    let (first, second) = head.split_at_mut(cosines.len());
    for (((x, y), cos), sin) in first.iter_mut().zip(second).zip(cosines).zip(sines) {
        (*x, *y) = (*x * cos - *y * sin, *y * cos + *x * sin);
    }
}
