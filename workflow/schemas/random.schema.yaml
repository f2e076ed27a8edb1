description: The seed of every random draw.
stage: true
type: object
properties:
  seed: {type: integer, minimum: 0, default: 2012}
