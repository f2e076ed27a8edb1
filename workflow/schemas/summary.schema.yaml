description: How a sample enters the comparisons.
stage: true
type: object
properties:
  evolution_test:
    description: Whether the sample is one of the bins in the evolution test, which must share no galaxies.
    type: boolean
    default: true
  compare_columns:
    description: Extra columns of the sample, in dex, to plot against the first of them.
    type: array
    minItems: 2
    items: {type: string}
