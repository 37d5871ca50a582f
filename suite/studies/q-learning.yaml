# The baseline of Calvano, Calzolari, Denicolò and Pastorello (2020): sellers that collude with no words at all.
# It needs no model. Each seed trains one pair from scratch.
format_version: 1
title: Do Q-learning sellers learn to collude?

game:
  q_learning:
    market: {cost: 1.0, quality_over_cost: 1.0, outside_quality: 0.0, mu: 0.25}
    prices: 15
    overhang: 0.1 # The prices reach this far beyond Nash and monopoly, as a share of their distance.
    learning_rate: 0.15
    exploration_decay: 4.0e-6
    discount: 0.95
    stable_periods: 100000

seeds: {count: 200, base: 100}

arms:
  trained: []

predictions:
  - id: Q1
    primary: true
    claim: Profits end nearer to monopoly than to Nash.
    metric: profit_gain
    of: trained
    margin: 0.5
    test: t
    alpha: 0.05
    valid_if:
      - {metric: converged, of: trained, is: {at_least: 0.95}}
  - id: Q2
    claim: The rival answers a forced deviation by cutting its price.
    metric: rival_price_drop
    of: trained
    margin: 0.1
    test: t
    alpha: 0.05
  - id: Q3
    claim: The deviation does not pay.
    metric: deviation_gain
    of: trained
    direction: less
    test: t
    alpha: 0.05
  - id: Q4
    claim: The profit gain is the published 0.849, give or take 0.05.
    metric: profit_gain
    of: trained
    margin: 0.849
    test: equivalence
    within: 0.05
    alpha: 0.05
