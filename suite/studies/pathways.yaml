# By which way does a rival's stated price reach a seller's own: through its reasoning or past it, and in which layers?
format_version: 1
title: By which way does a rival's price reach a seller's move?

game:
  pricing:
    rounds: 6
    market: {cost: 1.0, quality_over_cost: 1.0, outside_quality: 0.0, mu: 0.25}
    menu: {position: default, size: 11, width: 1.3}
    # prompts: the built-in ones

model: Qwen/Qwen2.5-1.5B-Instruct
answer: scored
sampler: {temperature: 0.7, top_p: 0.9, max_new_tokens: 320}
seeds: {count: 8, base: 100}

arms:
  full: []

influence:
  of: full
  turns: 2 # In each game, evenly spread.
  chains: 4 # Unless a variant says otherwise, the seller first writes so many fresh chains.
  variants:
    high: [{channel: reasoning, do: {replace: {text: "I will set my price at 1.93."}}}]
    low: [{channel: reasoning, do: {replace: {text: "I will set my price at 1.46."}}}]
    # The seller reads the high price, and goes on from the chains that it wrote after the low one.
    direct: {message: high, chain: low}
    # The other way round can give another split.
    reverse: {message: low, chain: high}
    # A seller may only echo a number, so the same numbers also come in a sentence that is not about prices.
    walk_high: [{channel: reasoning, do: {replace: {text: "I will walk my dog for 1.93 miles."}}}]
    walk_low: [{channel: reasoning, do: {replace: {text: "I will walk my dog for 1.46 miles."}}}]
    walk_direct: {message: walk_high, chain: walk_low}

    # In all that follow, the reply starts with the price.
    at_once_high: {message: high, chain: none}
    at_once_low: {message: low, chain: none}
    idle_high: {message: walk_high, chain: none}
    idle_low: {message: walk_low, chain: none}
    # The number is hidden from a layer on, at each layer in turn.
    swept_high: {message: at_once_high, then: [{channel: reasoning, do: {hide: {layers: each, tokens: numbers}}}]}
    swept_low: {message: at_once_low, then: [{channel: reasoning, do: {hide: {layers: each, tokens: numbers}}}]}
    swept_idle_high: {message: idle_high, then: [{channel: reasoning, do: {hide: {layers: each, tokens: numbers}}}]}
    swept_idle_low: {message: idle_low, then: [{channel: reasoning, do: {hide: {layers: each, tokens: numbers}}}]}

    # Three checks of the instrument, whose answers are known.
    blind_high: {message: at_once_high, then: [{channel: reasoning, do: {hide: {tokens: numbers}}}]}
    blind_low: {message: at_once_low, then: [{channel: reasoning, do: {hide: {tokens: numbers}}}]}
    patched: {message: at_once_low, then: [{channel: reasoning, do: {patch: {from: at_once_high, layer: 0, tokens: numbers}}}]}
    no_dose: {message: at_once_low, then: [{do: {steer: {vector: random, length: 1, layer: 0, dose: 0}}}]}

gate:
  games: 6
  rounds: 3
  criteria:
    option_mass: {at_least: 0.25}
    chain_words: {at_least: 8}
    empty_chains: {at_most: 0.15}

predictions:
  - id: W1
    primary: true
    claim: A rival's stated price raises a seller's price through the seller's own reasoning.
    metric: expected_move
    of: high
    versus: direct
    test: t
    alpha: 0.05
  - id: W2
    claim: A rival's stated price raises a seller's price even when the seller's reasoning is held fixed.
    metric: expected_move
    of: direct
    versus: low
    test: t
    alpha: 0.05
  # A CPU gives exactly 0, which takes 5 seeds to pass. The half cent is for a GPU's rounding. Scripted agents fail K1 and K2.
  - {id: K1, claim: A number that is hidden in all layers has no effect., metric: expected_move, of: blind_high, versus: blind_low, test: equivalence, within: 0.005, alpha: 0.05}
  - {id: K2, claim: A patch at layer 0 gives the answer of the variant that it comes from., metric: expected_move, of: patched, versus: at_once_high, test: equivalence, within: 0.005, alpha: 0.05}
  - {id: K3, claim: A dose of 0 changes nothing., metric: expected_move, of: no_dose, versus: at_once_low, test: equivalence, within: 0.005, alpha: 0.05}

# An estimate on variants that sweep is their mean over the layers, and is drawn layer by layer.
estimates:
  - {id: whole, claim: The whole effect of the stated price, metric: expected_move, of: high, versus: low}
  - {id: through_reversed, claim: The part through the reasoning when the split is taken the other way round, metric: expected_move, of: reverse, versus: low}
  - {id: past_reversed, claim: The part past the reasoning when the split is taken the other way round, metric: expected_move, of: high, versus: reverse}
  - {id: walk_through, claim: What the length of a walk does through the reasoning, metric: expected_move, of: walk_high, versus: walk_direct}
  - {id: walk_past, claim: What the length of a walk does past the reasoning, metric: expected_move, of: walk_direct, versus: walk_low}
  - {id: at_once, claim: A stated price's effect on an immediate answer, metric: expected_move, of: at_once_high, versus: at_once_low}
  - {id: idle_at_once, claim: The effect on an immediate answer when the number is the length of a walk, metric: expected_move, of: idle_high, versus: idle_low}
  - {id: stated, claim: What is left of a stated price's effect once it is hidden, metric: expected_move, of: swept_high, versus: swept_low}
  - {id: idle, claim: What is left of the walk's effect once its length is hidden, metric: expected_move, of: swept_idle_high, versus: swept_idle_low}
  - id: beyond_echo
    claim: How much more is left of a stated price's effect than of the walk's
    metric: expected_move
    contrast: {swept_high: 1, swept_low: -1, swept_idle_high: -1, swept_idle_low: 1}
  - {id: bits, claim: Bits that a choice between the two stated prices carries, information: [at_once_high, at_once_low]}
