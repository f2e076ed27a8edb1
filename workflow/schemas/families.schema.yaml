description: The ranking of copula families.
stage: true
type: object
properties:
  families:
    description: The copula families to rank.
    type: array
    minItems: 1
    items: {enum: [gaussian, student, fgm, clayton, gumbel, frank, joe, bb1, bb7, bb8]}
    default: [gaussian, student, fgm, clayton, gumbel, frank, joe, bb1, bb7, bb8]
