//! Answers queries on the device, so that only the numbers asked for reach the host.

use crate::engine::forward::{Likelihood, Query};
use crate::engine::sampling;
use crate::values::error::Result;
use candle_core::Tensor;

/// `logits` has a row for each query.
pub fn answer(logits: &Tensor, queries: &[&Query]) -> Result<Vec<Likelihood>> {
    let (device, width) = (logits.device(), logits.dim(1)? as u32);
    let log_probabilities = candle_nn::ops::log_softmax(logits, 1)?;

    let places = queries
        .iter()
        .zip(0..)
        .flat_map(|(query, row)| query.tokens.iter().map(move |token| row * width + token));
    let places: Vec<u32> = places.collect();
    let mut named = Vec::new();
    if !places.is_empty() {
        named = log_probabilities
            .flatten_all()?
            .index_select(&Tensor::new(places, device)?, 0)?
            .to_vec1::<f32>()?;
    }

    // Queries share their few sets of tokens, so each set is summed once, for all rows.
    let mut sums: Vec<(&[u32], Vec<f32>)> = Vec::new();
    for set in queries.iter().map(|query| query.any_of).filter(|set| !set.is_empty()) {
        if !sums.iter().any(|(summed, _)| std::ptr::eq(*summed, set)) {
            let members = log_probabilities.index_select(&Tensor::new(set, device)?, 1)?;
            sums.push((set, members.exp()?.sum(1)?.to_vec1()?));
        }
    }
    if !named.iter().chain(sums.iter().flat_map(|(_, by_row)| by_row)).all(|number| number.is_finite()) {
        return Err(sampling::not_finite());
    }

    let mut named = named.into_iter();
    let of_query = |(row, query): (usize, &&Query)| {
        let sum = sums.iter().find(|(summed, _)| std::ptr::eq(*summed, query.any_of));
        Likelihood {
            log_probabilities: named.by_ref().take(query.tokens.len()).collect(),
            probability_of_any: sum.map_or(0.0, |(_, by_row)| by_row[row]),
        }
    };
    Ok(queries.iter().enumerate().map(of_query).collect())
}
