description: The top level of a config. Any setting of a sample may also stand here, and then applies to every sample.
type: object
properties:
  analysis:
    description: The folder of the results. It is `simulated` (the default), `public`, `populations`, `paper`, or your own.
    type: string
  mirror:
    description: A folder that holds the sources, so that nothing is downloaded.
    type: string
  samples:
    description: Your samples, each under its name with its settings.
    type: object
    minProperties: 1
    additionalProperties: {type: object}
  override:
    description: Changes to the settings of single samples, each under the sample's name.
    type: object
    additionalProperties: {type: object}
  sources:
    description: New sources, or changes to the built-in ones, each under its name.
    type: object
    additionalProperties: {type: object}
