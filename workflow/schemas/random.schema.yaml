description: The seed of every random draw.
stage: true
type: object
properties:
  seed: {description: "With the sample's name, it sets every random draw.", type: integer, minimum: 0, default: 2012}
