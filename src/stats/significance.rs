//! One-sided tests that differences lie above zero. A tie counts against the claim.

use super::{TIE, mean, standard_error, student};
use crate::digest::Stream;
use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF};

/// Up to here the sign-flip test counts every flip; above, it samples them.
const EXACT_FLIPS_UP_TO: usize = 40;
const SAMPLED_FLIPS: usize = 99_999;

/// The chance of at least `wins` heads in `trials` tosses of a fair coin.
pub fn sign_p(wins: usize, trials: usize) -> f64 {
    if trials <= 120 {
        // In whole numbers 1/32 comes out as 0.03125, not as a neighbour of it.
        let mut ways = 1u128;
        let mut tail = 0;
        for losses in 0..=(trials - wins) as u128 {
            tail += ways;
            ways = ways * (trials as u128 - losses) / (losses + 1);
        }
        return tail as f64 / 2f64.powi(trials as i32);
    }
    Binomial::new(0.5, trials as u64).expect("0.5 is a probability").cdf((trials - wins) as u64)
}

/// The share of all ways to flip the signs whose sum is at least the observed one.
pub fn sign_flip_p(differences: &[f64]) -> f64 {
    let observed = differences.iter().sum::<f64>() - TIE;
    if differences.len() > EXACT_FLIPS_UP_TO {
        let mut random = Stream::new("sign-flip", &[]);
        let mut flipped =
            || differences.iter().map(|&d| if random.chance(0.5) { d } else { -d }).sum::<f64>();
        let as_large = (0..SAMPLED_FLIPS).filter(|_| flipped() >= observed).count();
        return (as_large + 1) as f64 / (SAMPLED_FLIPS + 1) as f64;
    }
    let (left, right) = differences.split_at(differences.len() / 2);
    let (left, right) = (signed_sums(left), signed_sums(right));
    let as_large: usize =
        left.iter().map(|a| right.len() - right.partition_point(|b| a + b < observed)).sum();
    as_large as f64 / 2f64.powi(differences.len() as i32)
}

fn signed_sums(values: &[f64]) -> Vec<f64> {
    let mut sums = vec![0.0];
    for value in values {
        sums = sums.iter().flat_map(|sum| [sum + value, sum - value]).collect();
    }
    sums.sort_unstable_by(f64::total_cmp);
    sums
}

/// Student's test. One value is no evidence; values without spread decide by their sign.
pub fn t_p(differences: &[f64]) -> f64 {
    match standard_error(differences) {
        Some(error) if error > TIE => student(differences.len() - 1).sf(mean(differences) / error),
        Some(_) if mean(differences) > TIE => 0.0,
        _ => 1.0,
    }
}

/// Two one-sided t tests that the mean lies within `bound` of zero.
pub fn equivalence_p(differences: &[f64], bound: f64) -> f64 {
    let side = |sign: f64| t_p(&differences.iter().map(|d| bound + sign * d).collect::<Vec<_>>());
    side(1.0).max(side(-1.0))
}

/// Holm's step-down adjustment, in the order given.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut adjusted = vec![0.0; p_values.len()];
    let mut floor = 0f64;
    for (rank, &place) in order.iter().enumerate() {
        floor = floor.max((p_values.len() - rank) as f64 * p_values[place]).min(1.0);
        adjusted[place] = floor;
    }
    adjusted
}
