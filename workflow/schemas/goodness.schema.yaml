description: The goodness-of-fit test.
stage: true
type: object
properties:
  goodness_replicates:
    description: Mock samples behind each goodness-of-fit p-value.
    type: integer
    minimum: 19
    maximum: 100000
    default: 199
