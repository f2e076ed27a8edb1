description: The Gaussian fit with the marginals as given.
stage: true
type: object
properties:
  bootstrap:
    description: Resamples for the bootstrap interval on ρ; 0 for none.
    type: integer
    minimum: 0
    maximum: 100000
    default: 200
  n0_scan:
    description: Further values of n0 at which to repeat the fit.
    type: array
    maxItems: 50
    items: {type: number, exclusiveMinimum: 0}
    default: [0.03, 0.1, 0.3, 1]
