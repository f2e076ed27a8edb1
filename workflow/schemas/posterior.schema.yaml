description: The posterior of the joint fit.
stage: true
type: object
properties:
  posterior_max_steps:
    description: The longest chain that emcee may run.
    type: integer
    minimum: 100
    maximum: 1000000
    default: 20000
