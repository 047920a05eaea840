"""The tolerances that several methods must agree on."""

# A probability of exactly 0 or 1 has no log-odds, so it is moved in by this much.
PROBABILITY_FLOOR = 1e-12
# A change this small, relative to the predictions, is a model's own rounding between batches.
ROUNDING = 1e-12
# Under this share a class is so seldom the likelier one that nobody would decide at 0.5.
RARE_SHARE = 0.2
