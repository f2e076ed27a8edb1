description: The goodness-of-fit test.
stage: true
type: object
properties:
  goodness_replicates:
    description: The most mock surveys in one round of a test. A p-value near 0.05 gets up to eight rounds.
    type: integer
    minimum: 19
    maximum: 100000
    default: 199
